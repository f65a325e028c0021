//! Text, time and files. Nothing here knows of Friday.

pub mod files;
pub mod lock;
pub mod markdown;
pub mod process;
pub mod quote;
pub mod text;
pub mod time;
