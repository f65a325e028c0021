//! Projects on other machines.

mod link;
