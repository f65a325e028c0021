//! Reads the URLs of git remotes.

use url::Url;

/// Removes the user name, the password and the query from every URL in `text`, because each of them can be a token. The
/// user name of an ssh URL stays, and so does the query of a link to a web page.
pub fn without_credentials(text: &str) -> String {
    let clean = |word: &str| {
        let Some((scheme, rest)) = word.split_once("://") else {
            return word.to_owned();
        };
        let rest = rest
            .split_once(".git?")
            .map_or(rest.to_owned(), |(repository, _)| format!("{repository}.git"));
        match rest.rsplit_once('@') {
            Some((user, _)) if user.contains('/') && !user.contains(':') => format!("{scheme}://{rest}"),
            Some((user, place)) if !scheme.ends_with("ssh") || user.contains(':') => format!("{scheme}://{place}"),
            _ => format!("{scheme}://{rest}"),
        }
    };
    text.split_inclusive(char::is_whitespace).map(clean).collect()
}

/// Returns the host of a URL or of an address such as `git@example.com:team/shop.git`. A local path has no host.
pub fn host(url: &str) -> Option<String> {
    if url.contains("://") {
        return Some(Url::parse(url).ok()?.host_str()?.to_lowercase());
    }
    let (login, _) = url.split_once(':').filter(|(login, _)| !login.contains('/'))?;
    Some(login.rsplit('@').next()?.to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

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
