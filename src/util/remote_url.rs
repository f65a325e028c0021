//! Reads the URLs of git remotes.

use url::Url;

/// The longest word that [`CredentialFilter`] holds back. Output without any spaces must not fill the memory.
const WORD_BYTES: usize = 64 << 10;

/// Removes the user name and the password from every URL in `text`, and also a query that follows `.git`. Each of them
/// can be a token. The user name of an ssh URL stays.
pub fn without_credentials(text: &str) -> String {
    let clean = |piece: &str| {
        let word = piece.trim_end();
        word_without_credentials(word) + &piece[word.len()..]
    };
    text.split_inclusive(char::is_whitespace).map(clean).collect()
}

fn word_without_credentials(word: &str) -> String {
    let Some((scheme, rest)) = word.split_once("://") else {
        return word.to_owned();
    };
    let rest = rest.find(".git?").map_or(rest, |start| &rest[..start + ".git".len()]);
    // A password can contain `@`, and so can the path.
    let signs = rest.match_indices('@').map(|(index, _)| index);
    let login_end = signs.take_while(|index| !is_host_and_path(&rest[..*index])).last();
    let rest = match login_end {
        Some(end) if !scheme.ends_with("ssh") || rest[..end].contains(':') => &rest[end + 1..],
        _ => rest,
    };
    format!("{scheme}://{rest}")
}

/// Returns true for a text such as `example.com:3000/team`, and false for a login such as `me:pass/word`.
fn is_host_and_path(text: &str) -> bool {
    let is_host = |host: &str| host.split_once(':').is_none_or(|(_, port)| port.parse::<u16>().is_ok());
    let after_login = text.rsplit('@').next().unwrap_or(text);
    after_login.split_once('/').is_some_and(|(host, _)| is_host(host))
}

/// Applies [`without_credentials`] to output that arrives in pieces. A piece can end in the middle of a URL.
#[derive(Default)]
pub struct CredentialFilter {
    unfinished_word: String,
}

impl CredentialFilter {
    /// Returns the text that is ready to be shown. The last word is held back until it is complete.
    pub fn push(&mut self, more: &str) -> String {
        let text = std::mem::take(&mut self.unfinished_word) + more;
        let complete = text.trim_end_matches(|c: char| !c.is_whitespace());
        if text.len() - complete.len() > WORD_BYTES {
            return without_credentials(&text);
        }
        self.unfinished_word = text[complete.len()..].to_owned();
        without_credentials(complete)
    }

    /// Returns all the remaining text. `last` is the end of the output.
    pub fn finish(self, last: &str) -> String {
        without_credentials(&(self.unfinished_word + last))
    }
}

/// Returns the host of a URL or of an address such as `git@example.com:team/shop.git`. A local path has no host.
pub fn host(url: &str) -> Option<String> {
    if url.contains("://") {
        return Some(Url::parse(url).ok()?.host_str()?.to_lowercase());
    }
    let (login, _) = url.split_once(':').filter(|(login, _)| !login.contains('/'))?;
    Some(login.rsplit('@').next()?.to_lowercase())
}

/// Returns the path of the repository on its host, such as `team/shop`. It is the same for https and for ssh.
pub fn repository_path(url: &str) -> &str {
    let path = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/').map_or("", |(_, path)| path),
        None => url.split_once(':').map_or(url, |(_, path)| path),
    };
    let path = path.trim_matches('/');
    path.strip_suffix(".git").unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_removed_wherever_the_output_is_split() {
        let output = "To https://example.com/a.git?token=secret\nhook: https://me:se/cret@example.com/a";
        for index in 0..output.len() {
            let mut filter = CredentialFilter::default();
            let shown = filter.push(&output[..index]) + &filter.push(&output[index..]) + &filter.finish("");
            assert_eq!(shown, "To https://example.com/a.git\nhook: https://example.com/a");
        }
    }

    #[test]
    fn every_form_of_a_url_gives_the_same_repository() {
        for url in [
            "https://example.com/team/shop/",
            "ssh://git@example.com:22/team/shop.git",
            "git@example.com:team/shop.git",
        ] {
            assert_eq!(repository_path(url), "team/shop");
        }
    }

    #[test]
    fn credentials_are_removed_and_the_host_is_found() {
        for (url, shown, expected_host) in [
            (
                "https://me:se@cret@Example.com/a.git",
                "https://Example.com/a.git",
                Some("example.com"),
            ),
            (
                "https://secret@example.com/a",
                "https://example.com/a",
                Some("example.com"),
            ),
            (
                "https://example.com/a.git?token=secret",
                "https://example.com/a.git",
                Some("example.com"),
            ),
            (
                "https://example.com/@team/a",
                "https://example.com/@team/a",
                Some("example.com"),
            ),
            (
                "ssh://git@example.com:22/a",
                "ssh://git@example.com:22/a",
                Some("example.com"),
            ),
            (
                "git@example.com:team/a.git",
                "git@example.com:team/a.git",
                Some("example.com"),
            ),
            (
                "https://example.com:3000/a/compare/b@c",
                "https://example.com:3000/a/compare/b@c",
                Some("example.com"),
            ),
            (
                "https://secret@example.com/@team/a",
                "https://example.com/@team/a",
                Some("example.com"),
            ),
            ("../a:b.git", "../a:b.git", None),
        ] {
            assert_eq!(without_credentials(url), shown);
            assert_eq!(host(url).as_deref(), expected_host, "{url}");
        }
        assert_eq!(
            without_credentials("could not read Password for 'https://secret@example.com':\nno"),
            "could not read Password for 'https://example.com':\nno"
        );
    }
}
