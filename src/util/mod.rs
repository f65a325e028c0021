//! Text, time and files. Nothing here knows of Friday.

pub mod files;
pub mod markdown;
pub mod quote;
pub mod text;
pub mod time;
