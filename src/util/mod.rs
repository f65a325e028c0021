//! General helpers for text, time, files and processes. They do not depend on the rest of Friday.

pub mod aliases;
pub mod ansi;
pub mod confined;
pub mod diff;
pub mod diff_display;
pub mod files;
pub mod folder_stamp;
pub mod group;
pub mod lock;
pub mod macos;
pub mod markdown;
pub mod panic;
pub mod process;
pub mod quote;
pub mod remote_url;
pub mod session;
pub mod shell;
pub mod text;
pub mod time;
