//! Recognizes the files that usually hold passwords or keys.

use super::file_path::FilePath;

const NAMES: &str = ".envrc .netrc .npmrc .pypirc .pgpass .git-credentials .dev.vars credentials credentials.json \
                     secrets.json secrets.toml secrets.yaml secrets.yml id_rsa id_dsa id_ecdsa id_ed25519";
const EXTENSIONS: [&str; 5] = ["env", "pem", "key", "tfvars", "tfstate"];
/// The endings of files that only show which settings exist.
const TEMPLATES: [&str; 4] = ["example", "sample", "template", "dist"];

/// Judges by the file's name alone.
pub fn may_hold_secrets(path: &FilePath) -> bool {
    let name = path.as_path().file_name().unwrap_or_default();
    let name = name.to_string_lossy().to_lowercase();
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    NAMES.split(' ').any(|known| known == name)
        || EXTENSIONS.contains(&extension)
        || (name.starts_with(".env.") && !TEMPLATES.contains(&extension))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_recognized_but_code_and_templates_are_not() {
        let judge = |path: &str| may_hold_secrets(&FilePath(path.into()));
        for path in [".env", "app/.env.local", "prod.env", "tls/Server.PEM", ".ssh/id_rsa"] {
            assert!(judge(path), "{path}");
        }
        for path in [".env.example", "src/env.rs", "secrets.py", "id_rsa.pub", "key", ""] {
            assert!(!judge(path), "{path}");
        }
    }
}
