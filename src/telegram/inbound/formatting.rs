//! Converts a Telegram message to Markdown. Telegram removes the formatting marks that the user types, and sends them
//! separately as "entities".

use serde_json::Value;

use super::wire::{Entity, EntityKind};
use crate::util::quote::{block_quote, fenced, inline_code};

pub fn from_entities(text: &str, entities: &[Entity]) -> String {
    let units: Vec<u16> = text.encode_utf16().collect();
    let mut entities: Vec<_> = entities.iter().filter(|it| it.kind != EntityKind::Unmarked).collect();
    // Sort the entities (formatted ranges) so that each entity comes before the entities nested in it.
    entities.sort_by_key(|entity| (entity.offset, std::cmp::Reverse(entity.length)));
    marked(&units, 0, units.len(), &mut entities.as_slice())
}

/// Returns the text from `at` to `end` as Markdown. It applies the entities that start in that range, and removes them
/// from `entities`.
fn marked(units: &[u16], mut at: usize, end: usize, entities: &mut &[&Entity]) -> String {
    let mut text = String::new();
    while let Some((entity, later)) = entities.split_first()
        && (entity.offset as usize) < end
    {
        *entities = later;
        let start = at.max(entity.offset as usize);
        let stop = (entity.offset.saturating_add(entity.length) as usize).clamp(start, end);
        text.push_str(&String::from_utf16_lossy(&units[at..start]));
        let inside = marked(units, start, stop, entities);
        let is_line_end = units.get(stop).is_none_or(|unit| *unit == u16::from(b'\n'));
        match entity.kind {
            EntityKind::Pre => {
                let language = entity.language.as_deref().unwrap_or_default();
                push_block(&mut text, &fenced(language, &inside), is_line_end)
            }
            EntityKind::Code if inside.contains('\n') => push_block(&mut text, &fenced("", &inside), is_line_end),
            EntityKind::Blockquote | EntityKind::ExpandableBlockquote => {
                push_block(&mut text, &block_quote(&inside), is_line_end)
            }
            EntityKind::Code => text.push_str(&inline_code(&inside)),
            EntityKind::TextLink => {
                let url = entity.url.as_deref().unwrap_or_default();
                text.push_str(&format!("[{inside}]({url})"))
            }
            // Restore the characters that the user typed and Telegram removed. The user may not have meant them as
            // formatting, as in `__init__.py` or `a || b || c`.
            EntityKind::Italic => text.push_str(&format!("__{inside}__")),
            EntityKind::Spoiler => text.push_str(&format!("||{inside}||")),
            EntityKind::Strikethrough => text.push_str(&format!("~~{inside}~~")),
            EntityKind::Bold => text.push_str(&format!("**{inside}**")),
            EntityKind::Unmarked => text.push_str(&inside),
        }
        at = stop;
    }
    text + &String::from_utf16_lossy(&units[at..end])
}

/// Appends a Markdown block to `text`. Adds newlines where needed, so that the block does not share a line with other
/// text.
fn push_block(text: &mut String, block: &str, is_line_end: bool) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text.push_str(block);
    if !is_line_end {
        text.push('\n');
    }
}

pub fn from_blocks(blocks: &[Value]) -> String {
    blocks
        .iter()
        .map(block)
        .filter(|text| !text.is_empty())
        .collect::<Vec<_>>()
        .join("\n\n")
}

fn block(block: &Value) -> String {
    let text = inline(&block["text"]);
    let inner = || from_blocks(array(&block["blocks"]));
    let quoted = |text: String| block_quote(&format!("{text}\n{}", inline(&block["credit"])));
    match string(&block["type"]) {
        "paragraph" | "footer" | "thinking" => text,
        "heading" => {
            let level = block["size"].as_u64().unwrap_or(1).clamp(1, 6);
            format!("{} {text}", "#".repeat(level as usize))
        }
        "pre" => fenced(string(&block["language"]), &text),
        "mathematical_expression" => format!("$${}$$", string(&block["expression"])),
        "blockquote" => quoted(inner()),
        "expandable_blockquote" | "pullquote" => quoted(text),
        "details" => format!("{}\n\n{}", inline(&block["summary"]), inner()),
        "list" => list(array(&block["items"])),
        "table" => table(block),
        "divider" => "---".to_owned(),
        "anchor" | "buttons" => String::new(),
        _ if !text.is_empty() => text,
        _ => "[media in this message, which is not attached]".to_owned(),
    }
}

fn list(items: &[Value]) -> String {
    let mut lines = Vec::new();
    for item in items {
        let mut label = string(&item["label"]);
        if !label.starts_with(char::is_alphanumeric) {
            label = "-";
        }
        let tick = match (item["has_checkbox"].as_bool(), item["is_checked"].as_bool()) {
            (_, Some(true)) => "[x] ",
            (Some(true), _) => "[ ] ",
            _ => "",
        };
        let text = from_blocks(array(&item["blocks"])).replace('\n', "\n   ");
        lines.push(format!("{label} {tick}{text}"));
    }
    lines.join("\n")
}

fn table(table: &Value) -> String {
    let mut lines = Vec::new();
    if !table["caption"].is_null() {
        lines.push(inline(&table["caption"]));
    }
    for (index, row) in array(&table["cells"]).iter().enumerate() {
        let cells: Vec<_> = array(row).iter().map(|cell| inline(&cell["text"])).collect();
        lines.push(format!("| {} |", cells.join(" | ")));
        if index == 0 {
            lines.push(format!("|{}", "---|".repeat(cells.len())));
        }
    }
    lines.join("\n")
}

fn inline(span: &Value) -> String {
    let text = match span {
        Value::String(text) => return text.clone(),
        Value::Array(parts) => return parts.iter().map(inline).collect(),
        Value::Object(_) => inline(&span["text"]),
        _ => return String::new(),
    };
    match string(&span["type"]) {
        "bold" => format!("**{text}**"),
        "italic" => format!("__{text}__"),
        "strikethrough" => format!("~~{text}~~"),
        "spoiler" => format!("||{text}||"),
        "code" => inline_code(&text),
        "mathematical_expression" => format!("${}$", string(&span["expression"])),
        "superscript" => format!("^{text}"),
        "subscript" => format!("_{text}"),
        "url" => format!("[{text}]({})", string(&span["url"])),
        "custom_emoji" => string(&span["alternative_text"]).to_owned(),
        "reference" if text.is_empty() => string(&span["name"]).to_owned(),
        _ => text,
    }
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn array(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
