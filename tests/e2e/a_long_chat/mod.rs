//! Telegram tests that wait for a minute or more, because Friday spaces out its writes to a chat.
//!
//! Tests start in the order of their names. This module's name comes first, so the other tests run during these waits.

mod effort;
mod pace;
