//! Finds the file in a project that a typed path means.

use std::ffi::{OsStr, OsString};
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::git;
use crate::model::{FilePath, Project, may_hold_secrets};
use crate::util::files::{children, resolve};
use crate::util::text::{excerpt, one_line, unquote, without_typesetting_marks};

/// Something that exists inside a project. It can also be a folder or a special file, such as a pipe.
#[derive(Clone)]
pub struct NamedFile {
    /// The path from the project's root, with no symbolic link in it.
    pub path: FilePath,
    /// The path from the project's root that led here, before links were followed.
    spelled: PathBuf,
    pub metadata: Metadata,
}

impl NamedFile {
    /// Finds the file that the user typed. A relative path starts at `base`.
    ///
    /// The exact text is tried first. After that, this function removes what phones and agents put around a path, and
    /// accepts another letter case.
    pub fn find(project: &Project, base: &Path, home: &Path, typed: &str) -> Result<Self> {
        let mut is_outside = false;
        for spelling in spellings(typed) {
            let path = resolve(spelling.as_ref(), base, home);
            let Some(relative) = relative_path(project, &path) else {
                is_outside = true;
                continue;
            };
            let relative = with_case_on_disk(project.id.path(), &relative);
            if project.id.path().join(&relative).symlink_metadata().is_ok() {
                return Self::follow_links(project, relative);
            }
        }
        let typed = one_line(&excerpt(unquote(typed), 300));
        if is_outside {
            bail!("\"{typed}\" is outside the project. Friday only sends files from inside \"{project}\".");
        }
        bail!("\"{typed}\" does not exist in \"{project}\". Run /file to list the project's files.")
    }

    /// Finds the file at exactly this path, which is absolute or starts at the project's root.
    pub fn at(project: &Project, path: &Path) -> Result<Self> {
        let relative = relative_path(project, &project.id.path().join(path));
        Self::follow_links(project, relative.context("That file is outside the project.")?)
    }

    fn follow_links(project: &Project, spelled: PathBuf) -> Result<Self> {
        let shown = FilePath::from(spelled.as_path());
        let cannot_open = || format!("Cannot open \"{shown}\"");
        let root = project.id.path();
        let real = root.join(&spelled).canonicalize().with_context(cannot_open)?;
        let Ok(path) = real.strip_prefix(root) else {
            bail!("\"{shown}\" leads outside the project. Friday only sends files from inside \"{project}\".");
        };
        Ok(Self {
            path: path.into(),
            metadata: real.symlink_metadata().with_context(cannot_open)?,
            spelled,
        })
    }

    /// Returns the reason why the file may hold secrets, as the end of a sentence about the file. Both the file's real
    /// path and the link that led to it count.
    pub fn why_private(&self, project: &Project) -> Option<&'static str> {
        let root = project.id.path();
        why_private(root, self.path.as_path()).or_else(|| why_private(root, &self.spelled))
    }
}

fn why_private(root: &Path, relative: &Path) -> Option<&'static str> {
    if root
        .iter()
        .chain(relative)
        .any(|name| name.eq_ignore_ascii_case(".git"))
    {
        return Some("is one of git's own files");
    }
    if may_hold_secrets(&relative.into()) {
        return Some("is named like a file with secrets");
    }
    if !relative.iter().any(|name| name.as_encoded_bytes().starts_with(b".")) {
        return None;
    }
    match git::is_ignored_file(root, relative) {
        Ok(false) => None,
        Ok(true) => Some("is a hidden file that git ignores"),
        // Git cannot answer outside a repository, for example. Then nothing shows that the file is public.
        Err(_) => Some("is a hidden file"),
    }
}

/// Returns the path from the project's root, or `None` if the absolute `path` is outside the project.
fn relative_path(project: &Project, path: &Path) -> Option<PathBuf> {
    let root = project.id.path();
    match path.strip_prefix(project.path()).or_else(|_| path.strip_prefix(root)) {
        Ok(relative) => Some(relative.to_owned()),
        // The path may reach the project through another link.
        Err(_) => Some(path.canonicalize().ok()?.strip_prefix(root).ok()?.to_owned()),
    }
}

/// Returns the paths that `typed` may mean, starting with the most literal one.
fn spellings(typed: &str) -> Vec<String> {
    let simplifications: [fn(&str) -> String; 7] = [
        |text| without_typesetting_marks(text).into_owned(),
        without_quotes,
        |text| without_quotes(text.strip_prefix('@').unwrap_or(text)),
        |text| text.replace("\\ ", " "),
        |text| without_quotes(without_line_number(text)),
        // A phone's keyboard curls apostrophes, and joins two hyphens.
        |text| text.replace(['‘', '’'], "'").replace('—', "--"),
        without_link,
    ];
    let mut text = typed.trim().to_owned();
    let mut spellings = vec![text.clone()];
    for simplify in simplifications {
        text = simplify(&text);
        spellings.push(text.clone());
    }
    spellings.dedup();
    spellings
}

fn without_quotes(text: &str) -> String {
    let inside = |(open, close)| text.strip_prefix(open)?.strip_suffix(close);
    let other_quotes = [('`', '`'), ('„', '“'), ('”', '”'), ('«', '»')];
    unquote(other_quotes.into_iter().find_map(inside).unwrap_or(text)).to_owned()
}

/// Removes an ending such as `:12`, `:12:5` or `:12-20`.
fn without_line_number(mut text: &str) -> &str {
    while let Some((path, number)) = text.rsplit_once(':')
        && !path.is_empty()
        && number.chars().all(|c| c.is_ascii_digit() || c == '-')
    {
        text = path;
    }
    text
}

/// Returns the text of a Markdown link. Telegram turns a name such as `main.rs` into a link, which stays when the user
/// copies the name.
fn without_link(text: &str) -> String {
    let link = text.strip_prefix('[').and_then(|rest| rest.split_once("]("));
    link.map_or(text, |(label, _)| label).to_owned()
}

fn with_case_on_disk(root: &Path, relative: &Path) -> PathBuf {
    let mut corrected = PathBuf::new();
    for name in relative {
        let on_disk = name_on_disk(&root.join(&corrected), name);
        corrected.push(on_disk.as_deref().unwrap_or(name));
    }
    corrected
}

/// Returns the name in `folder` that equals `typed` apart from letter case. Returns `None` unless there is exactly one.
fn name_on_disk(folder: &Path, typed: &OsStr) -> Option<OsString> {
    let lowercase = |name: &OsStr| name.to_string_lossy().to_lowercase();
    let wanted = lowercase(typed);
    let names = children(folder).map(|entry| entry.file_name());
    let mut matches = names.filter(|name| lowercase(name) == wanted);
    matches.next().filter(|_| matches.next().is_none())
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;
    use std::process::Command;

    use tempfile::TempDir;

    use super::*;
    use crate::model::ProjectId;

    /// A home folder with the project `shop` in it.
    struct Home {
        _dir: TempDir,
        path: PathBuf,
        project: Project,
    }

    impl Home {
        fn with(files: &[&str]) -> Self {
            let dir = tempfile::tempdir().unwrap();
            let path = dir.path().canonicalize().unwrap();
            let root = path.join("shop");
            for file in files.iter().map(|file| root.join(file)) {
                fs::create_dir_all(file.parent().unwrap()).unwrap();
                fs::write(file, "text").unwrap();
            }
            let project = ProjectId(root.to_str().unwrap().into()).into();
            Self {
                _dir: dir,
                path,
                project,
            }
        }

        fn link(&self, name: &str, target: &str) {
            symlink(target, self.project.path().join(name)).unwrap();
        }

        fn find(&self, typed: &str) -> Result<NamedFile> {
            NamedFile::find(&self.project, self.project.path(), &self.path, typed)
        }
    }

    #[test]
    fn a_path_is_found_as_a_phone_types_it() {
        let home = Home::with(&["docs/my notes.md", "@types/a", "log", "log:12", "it's", "écran.png"]);
        home.link("latest", "docs");
        for typed in [
            "docs/my notes.md",
            "Docs/my notes.md",
            "\"docs/my notes.md\"",
            "“Docs/my notes.md”",
            "`docs/my notes.md:12`",
            "`docs/my notes.md`:12:5",
            "@\"docs/my notes.md\"",
            "@docs/my\\ notes.md",
            "~/shop/latest/my notes.md",
            "../shop/docs/my notes.md",
            "[docs/my notes.md](http://notes.md/)",
        ] {
            assert_eq!(
                home.find(typed).unwrap().path.to_string(),
                "docs/my notes.md",
                "{typed}"
            );
        }
        for (typed, path) in [
            ("@types/a", "@types/a"),
            ("log:12", "log:12"),
            ("It’s", "it's"),
            ("Écran.png", "écran.png"),
        ] {
            assert_eq!(home.find(typed).unwrap().path.to_string(), path);
        }
    }

    #[test]
    fn nothing_outside_the_project_is_found() {
        let home = Home::with(&["a", "../secret", "../shop-2/secret"]);
        home.link("link", "../secret");
        home.link("up", "..");
        let absolute = home.path.join("secret");
        for typed in [
            "../secret",
            "../missing",
            "../shop-2/secret",
            "~/secret",
            "@~/secret",
            "“../secret”",
            "link",
            "Link:3",
            "up",
            "up/secret",
            absolute.to_str().unwrap(),
        ] {
            let error = home.find(typed).err().unwrap().to_string();
            assert!(error.contains("outside the project"), "{typed}: {error}");
            assert!(NamedFile::at(&home.project, typed.as_ref()).is_err(), "{typed}");
        }
    }

    #[test]
    fn a_file_that_is_named_like_a_key_is_private() {
        let home = Home::with(&["deploy/id_rsa", "deploy/id_rsa.pub", "prod.env", "tls/server.pem"]);
        home.link("certificate", "tls/server.pem");
        let is_private = |typed| home.find(typed).unwrap().why_private(&home.project).is_some();
        for typed in ["deploy/id_rsa", "prod.env", "tls/server.pem", "certificate"] {
            assert!(is_private(typed), "{typed}");
        }
        assert!(!is_private("deploy/id_rsa.pub"));
    }

    #[test]
    fn ignored_dotfiles_and_gits_own_files_are_private() {
        let home = Home::with(&[
            ".local",
            ".aws/keys",
            "app/.local",
            ".github/ci.yml",
            "out/shot.png",
            "old/.GIT/config",
        ]);
        let is_private = |typed| home.find(typed).unwrap().why_private(&home.project).is_some();
        assert!(is_private(".github/ci.yml"), "There is no repository yet.");

        let root = home.project.path();
        assert!(
            Command::new("git")
                .args(["init", "-q"])
                .arg(root)
                .status()
                .unwrap()
                .success()
        );
        fs::write(root.join(".gitignore"), ".local\n.aws/\nout/\n").unwrap();
        home.link("settings", ".local");
        home.link("history", ".git");
        home.link("out/.local", "shot.png");
        for typed in [
            ".local",
            ".LOCAL",
            "app/.local",
            ".aws/keys",
            ".git/config",
            ".Git/HEAD",
            "old/.GIT/config",
            "settings",
            "history/config",
            "out/.local",
        ] {
            assert!(is_private(typed), "{typed}");
        }
        for typed in [".gitignore", ".github/ci.yml", "out/shot.png"] {
            assert!(!is_private(typed), "{typed}");
        }
    }
}
