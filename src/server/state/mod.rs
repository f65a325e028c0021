//! The server's data, split into small types. Nothing here waits, except to load the data at the start.

pub mod agents;
pub mod all;
pub mod clients;
pub mod edits;
pub mod lanes;
pub mod lifecycle;
pub mod limits;
pub mod mailbox;
pub mod meters;
pub mod mirroring;
pub mod navigation;
pub mod phones;
pub mod projects;
pub mod tab;
pub mod tabs;
pub mod withdrawn;
