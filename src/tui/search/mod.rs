//! Searches the disks of this machine and of the hosts on other threads, so that the handling of key presses never
//! waits for a disk or for the network.

mod disk;
mod files;
mod host_disk;
mod local_disk;
mod merge;
mod previews;
mod projects;
mod reading;
mod searcher;
mod worker;

pub use disk::Disk;
#[cfg(test)]
pub use disk::{Answer, Catalog};
pub use files::{FileSearch, search_files};
pub use host_disk::HostDisk;
pub use local_disk::{LocalDisk, ScopeLoader};
pub use previews::Previews;
pub use projects::{Hit, ProjectMatches, ProjectSearch, ProjectSources, SearchRequest, search_projects};
