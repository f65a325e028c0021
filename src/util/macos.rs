//! The folders that macOS protects with its privacy settings.
//!
//! The functions take the platform as an argument, so that their tests run on Linux too.

use std::io;
use std::path::Path;

use rustix::io::Errno;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Platform {
    MacOs,
    Other,
}

impl Platform {
    pub const CURRENT: Self = if cfg!(target_os = "macos") {
        Self::MacOs
    } else {
        Self::Other
    };
}

pub const PRIVACY_ADVICE: &str = "Open System Settings > Privacy & Security, and give `friday` and your terminal access \
     under Files & Folders or Full Disk Access. Then run `friday send /kill`. Or move the project to a folder that \
     macOS does not protect, such as ~/Code.";

const PROTECTED_IN_HOME: [&str; 5] = [
    "Documents",
    "Desktop",
    "Downloads",
    "Library/Mobile Documents",
    "Library/CloudStorage",
];

/// Returns whether a program needs the user's permission to read `dir`.
pub fn is_protected(platform: Platform, dir: &Path, home: &Path) -> bool {
    let is_in_home_folder = PROTECTED_IN_HOME.iter().any(|name| dir.starts_with(home.join(name)));
    platform == Platform::MacOs && (is_in_home_folder || dir.starts_with("/Volumes"))
}

/// Returns whether the privacy settings of macOS caused this error. Those settings cause EPERM, while ordinary file
/// permissions cause EACCES.
pub fn is_privacy_error(platform: Platform, error: &io::Error) -> bool {
    platform == Platform::MacOs && Errno::from_io_error(error) == Some(Errno::PERM)
}

/// Returns the message for a folder that cannot be read, with the likely cause and what to do.
pub fn cannot_read(platform: Platform, dir: &Path, error: &io::Error) -> String {
    let dir = dir.display();
    if is_privacy_error(platform, error) {
        format!("Cannot read \"{dir}\", because the privacy settings of macOS block it. {PRIVACY_ADVICE}")
    } else {
        format!("Cannot read \"{dir}\": {error}. Check its permissions.")
    }
}

/// Returns a message if the privacy settings keep this process from reading `dir`.
///
/// Those settings still allow reading the folder's metadata, so this function has to open the folder.
pub fn privacy_problem(dir: &Path) -> Option<String> {
    if Platform::CURRENT != Platform::MacOs {
        return None;
    }
    let error = dir.read_dir().err()?;
    is_privacy_error(Platform::CURRENT, &error).then(|| cannot_read(Platform::CURRENT, dir, &error))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_eperm_on_macos_is_blamed_on_the_privacy_settings() {
        for (platform, errno, expected) in [
            (Platform::MacOs, Errno::PERM, "Privacy & Security"),
            (Platform::MacOs, Errno::ACCESS, "Check its permissions"),
            (Platform::Other, Errno::PERM, "Check its permissions"),
        ] {
            let message = cannot_read(platform, "/Users/ada/Desktop/app".as_ref(), &errno.into());
            assert!(message.contains(expected), "{message}");
        }
    }

    #[test]
    fn folders_are_protected_by_their_place() {
        let check = |platform, dir: &str| is_protected(platform, dir.as_ref(), "/Users/ada".as_ref());
        assert!(check(Platform::MacOs, "/Users/ada/Documents/app"));
        assert!(check(Platform::MacOs, "/Volumes/stick/app"));
        assert!(!check(Platform::MacOs, "/Users/ada/Code/Documents"));
        assert!(!check(Platform::MacOs, "/Users/ada/Desktop-app"));
        assert!(!check(Platform::Other, "/Users/ada/Documents/app"));
    }
}
