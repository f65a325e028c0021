//! Opens files inside one folder, and never outside it.

use std::fs::File;
use std::io;
use std::path::{Component, Path};

use rustix::fs::{AtFlags, FileType, Mode, OFlags, open, openat, statat};

/// Opens the regular file at `relative` for reading.
///
/// This follows no symbolic link, and opens each folder from the one above it. So the file is inside `root`, even if
/// another program replaces a part of the path with a link at this moment.
pub fn open_inside(root: &Path, relative: &Path) -> io::Result<File> {
    // With `NONBLOCK`, the call returns even if the file has just been replaced by a pipe.
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY;
    let not_a_file = || io::Error::other("it is not a regular file");
    if !relative.components().all(|part| matches!(part, Component::Normal(_))) {
        return Err(io::Error::other("it is not inside the folder"));
    }
    let mut folders = relative.iter();
    let name = folders.next_back().ok_or_else(not_a_file)?;
    let mut folder = open(root, flags | OFlags::DIRECTORY, Mode::empty())?;
    for inner in folders {
        folder = openat(&folder, inner, flags | OFlags::DIRECTORY, Mode::empty())?;
    }
    // Check the type before opening too, because merely opening a device can have an effect.
    if FileType::from_raw_mode(statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW)?.st_mode) != FileType::RegularFile {
        return Err(not_a_file());
    }
    let file = File::from(openat(&folder, name, flags, Mode::empty())?);
    if file.metadata()?.is_file() {
        Ok(file)
    } else {
        Err(not_a_file())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_path_that_has_become_a_link_is_not_opened() {
        let home = tempfile::tempdir().unwrap();
        let root = home.path().join("root");
        fs::create_dir_all(root.join("real")).unwrap();
        fs::write(root.join("real/note"), "inside").unwrap();
        fs::write(home.path().join("note"), "outside").unwrap();
        symlink("../note", root.join("file-link")).unwrap();
        symlink("..", root.join("folder-link")).unwrap();

        let inside = open_inside(&root, "real/note".as_ref()).unwrap();
        assert_eq!(io::read_to_string(inside).unwrap(), "inside");
        let absolute = home.path().join("note");
        for path in [
            "file-link",
            "folder-link/note",
            "../note",
            "real",
            "",
            absolute.to_str().unwrap(),
        ] {
            assert!(open_inside(&root, path.as_ref()).is_err(), "{path}");
        }
        assert!(open_inside(&root.join("folder-link"), "note".as_ref()).is_err());
    }
}
