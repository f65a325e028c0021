//! Reads a message's HTML as strictly as Telegram does.

const TAGS: [&str; 8] = ["b", "i", "u", "s", "a", "code", "pre", "blockquote"];

/// The message's plain text, or why Telegram would refuse it or drop some of its formatting.
pub fn parse(html: &str) -> Result<String, String> {
    let mut text = String::new();
    let mut open = Vec::new();
    let mut entities = 0;
    let mut pieces = html.split('<');
    text += &unescape(pieces.next().unwrap())?;
    for piece in pieces {
        let (tag, rest) = piece.split_once('>').ok_or("an unclosed tag")?;
        let name = tag.split(' ').next().unwrap();
        match name.strip_prefix('/') {
            Some(name) if open.pop() == Some(name) => {}
            Some(_) => return Err(format!("an unmatched <{name}>")),
            None if !TAGS.contains(&name) => return Err(format!("an unsupported <{name}>")),
            None if open.contains(&name) || open.contains(&"code") => return Err(format!("<{name}> inside {open:?}")),
            None if name == "a" && !tag.starts_with("a href=\"http") => return Err(format!("a bad link: {tag}")),
            None => {
                open.push(name);
                entities += 1;
            }
        }
        text += &unescape(rest)?;
    }
    match () {
        () if !open.is_empty() => Err(format!("unclosed {open:?}")),
        () if text.trim().is_empty() => Err("the text is empty".into()),
        () if text.encode_utf16().count() > 4096 || html.len() > 32768 => Err("the message is too long".into()),
        () if entities > 100 => Err("too many entities".into()),
        () => Ok(text),
    }
}

fn unescape(text: &str) -> Result<String, String> {
    let escapes = [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&amp;", "&")];
    let is_escape = |(at, _)| escapes.iter().any(|(escape, _)| text[at..].starts_with(escape));
    if text.contains('>') || !text.match_indices('&').all(is_escape) {
        return Err(format!("unescaped text: {text}"));
    }
    Ok(escapes
        .iter()
        .fold(text.to_owned(), |text, (escape, plain)| text.replace(escape, plain)))
}
