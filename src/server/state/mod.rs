//! What the core knows, split among small owners. Nothing here waits.

pub mod agents;
pub mod all;
pub mod clients;
pub mod edits;
pub mod lanes;
pub mod lifecycle;
pub mod mailbox;
pub mod mirroring;
pub mod navigation;
pub mod phones;
pub mod projects;
pub mod tab;
pub mod tabs;
pub mod withdrawn;
