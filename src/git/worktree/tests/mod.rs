mod bases;
mod commits;
mod histories;
mod lost_work;
mod pushes;
mod readiness;
mod repository;
mod rules;
