mod bases;
mod histories;
mod lost_work;
mod readiness;
mod repository;
mod rules;
