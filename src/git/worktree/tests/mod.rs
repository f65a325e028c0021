mod bases;
mod histories;
mod lost_work;
mod repository;
mod rules;
