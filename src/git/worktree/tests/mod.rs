mod histories;
mod repository;
mod rules;
