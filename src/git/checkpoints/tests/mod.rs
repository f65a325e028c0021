mod cases;
mod model;
mod storage;
mod world;
