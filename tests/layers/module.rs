//! What one file of the source names and defines.

/// A path such as `store::telegram::inbox`, from the root of a crate.
pub type ItemPath = Vec<String>;

/// One file.
pub struct Module {
    pub tokens: Vec<String>,
    pub children: Vec<String>,
    /// Every path that it names, as written.
    pub paths: Vec<ItemPath>,
    /// The paths of its `pub use` lines.
    pub exports: Vec<ItemPath>,
}

impl Module {
    pub fn parse(text: &str) -> Self {
        let tokens = without_tests(&tokenize(text));
        let mut children = Vec::new();
        let mut paths = Vec::new();
        let mut exports = Vec::new();
        let mut at = 0;
        while at + 2 < tokens.len() {
            let before = if at == 0 { "" } else { &tokens[at - 1] };
            if tokens[at] == "mod" {
                assert_eq!(
                    tokens[at + 2],
                    ";",
                    "the module {} needs a file of its own",
                    tokens[at + 1]
                );
                children.push(tokens[at + 1].clone());
            }
            if tokens[at] == "use" && is_word(&tokens[at + 1]) {
                at += 1;
                let used = read_paths(&tokens, &mut at);
                if matches!(before, "pub" | ")") {
                    exports.extend(used.clone());
                }
                paths.extend(used);
            } else if is_word(&tokens[at]) && tokens[at + 1] == "::" && before != "." {
                paths.extend(read_paths(&tokens, &mut at));
            } else {
                at += 1;
            }
        }
        Self {
            tokens,
            children,
            paths,
            exports,
        }
    }

    pub fn defines(&self, name: &str) -> bool {
        const KEYWORDS: [&str; 7] = ["struct", "enum", "trait", "type", "fn", "const", "static"];
        let top = self.outside_braces();
        let is_plain = top
            .windows(2)
            .any(|pair| KEYWORDS.contains(&pair[0]) && pair[1] == name);
        is_plain || top.windows(3).any(|call| call == ["!", "(", name])
    }

    /// Of each block, only the opening brace is left.
    fn outside_braces(&self) -> Vec<&str> {
        let mut top = Vec::new();
        let mut depth = 0;
        for token in &self.tokens {
            if depth == 0 {
                top.push(token.as_str());
            }
            depth += brace_step(token);
        }
        top
    }
}

fn brace_step(token: &str) -> i32 {
    i32::from(token == "{") - i32::from(token == "}")
}

fn is_word(token: &str) -> bool {
    token.starts_with(|c: char| c.is_alphabetic() || c == '_')
}

/// Reads `a::b` or `a::{b, c::d}` at `at`, and moves past it.
fn read_paths(tokens: &[String], at: &mut usize) -> Vec<ItemPath> {
    let mut start = Vec::new();
    while is_word(&tokens[*at]) || tokens[*at] == "*" {
        start.push(tokens[*at].clone());
        *at += 1;
        if tokens[*at] != "::" {
            return vec![start];
        }
        *at += 1;
    }
    if tokens[*at] != "{" {
        return vec![start];
    }
    let mut paths = Vec::new();
    *at += 1;
    while tokens[*at] != "}" {
        match tokens[*at].as_str() {
            "," => *at += 1,
            "as" => *at += 2,
            _ => paths.extend(
                read_paths(tokens, at)
                    .into_iter()
                    .map(|rest| [start.clone(), rest].concat()),
            ),
        }
    }
    *at += 1;
    paths
}

fn without_tests(tokens: &[String]) -> Vec<String> {
    const ATTRIBUTE: [&str; 7] = ["#", "[", "cfg", "(", "test", ")", "]"];
    let mut kept = Vec::new();
    let mut rest = tokens;
    while let Some(first) = rest.first() {
        if rest.get(..ATTRIBUTE.len()).is_none_or(|start| start != ATTRIBUTE) {
            kept.push(first.clone());
            rest = &rest[1..];
            continue;
        }
        let mut depth = 0;
        let item_end = rest.iter().position(|token| {
            depth += brace_step(token);
            depth == 0 && matches!(token.as_str(), "}" | ";")
        });
        rest = &rest[item_end.unwrap() + 1..];
    }
    kept
}

/// Words and signs, without comments, strings and characters.
fn tokenize(text: &str) -> Vec<String> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let length = comment_or_literal(rest).unwrap_or_else(|| {
            let word = rest
                .find(|c: char| !c.is_alphanumeric() && c != '_')
                .unwrap_or(rest.len());
            let sign = if rest.starts_with("::") || rest.starts_with("->") {
                2
            } else {
                first.len_utf8()
            };
            tokens.push(rest[..word.max(sign)].to_owned());
            word.max(sign)
        });
        rest = rest[length..].trim_start();
    }
    tokens
}

/// The length of the one that `text` starts with.
fn comment_or_literal(text: &str) -> Option<usize> {
    let past = |from: usize, end: &str| text[from..].find(end).map_or(text.len(), |at| from + at + end.len());
    if text.starts_with("//") {
        return Some(past(2, "\n"));
    }
    if text.starts_with("/*") {
        return Some(past(2, "*/"));
    }
    if let Some(raw) = text.strip_prefix("br").or(text.strip_prefix('r'))
        && let Some(inside) = raw.trim_start_matches('#').strip_prefix('"')
    {
        let hashes = &raw[..raw.len() - inside.len() - 1];
        return Some(past(text.len() - inside.len(), &format!("\"{hashes}")));
    }
    let mut chars = text.char_indices();
    let (_, quote) = chars.next()?;
    let is_character = quote == '\'' && (text[1..].starts_with('\\') || text.chars().nth(2) == Some('\''));
    if quote != '"' && !is_character {
        return None;
    }
    while let Some((at, c)) = chars.next() {
        if c == quote {
            return Some(at + 1);
        }
        if c == '\\' {
            chars.next();
        }
    }
    None
}
