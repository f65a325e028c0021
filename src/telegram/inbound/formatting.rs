//! A message as Markdown. Telegram takes the marks out of what the user types, and sends them apart from the text.

use tgbot::types::{RichBlock, RichText, Text, TextEntity, TextEntityPosition};

use crate::util::quote::{block_quote, fenced, inline_code};

pub fn from_entities(text: &Text) -> String {
    let units: Vec<u16> = text.data.encode_utf16().collect();
    let mut entities: Vec<_> = text
        .entities
        .iter()
        .flatten()
        .filter_map(|it| Some((position(it)?, it)))
        .collect();
    // An outer entity comes before those inside it.
    entities.sort_by_key(|(position, _)| (position.offset, std::cmp::Reverse(position.length)));
    marked(&units, 0, units.len(), &mut entities.as_slice())
}

/// Only for the entities that stand for marks.
fn position(entity: &TextEntity) -> Option<TextEntityPosition> {
    match entity {
        TextEntity::Blockquote(position)
        | TextEntity::ExpandableBlockquote(position)
        | TextEntity::Bold(position)
        | TextEntity::Italic(position)
        | TextEntity::Strikethrough(position)
        | TextEntity::Spoiler(position)
        | TextEntity::Code(position)
        | TextEntity::Pre { position, .. }
        | TextEntity::TextLink { position, .. } => Some(*position),
        _ => None,
    }
}

/// The text from `at` to `end`, with the entities that start there, which it takes off the list.
fn marked(units: &[u16], mut at: usize, end: usize, entities: &mut &[(TextEntityPosition, &TextEntity)]) -> String {
    let mut text = String::new();
    while let Some(((position, entity), later)) = entities.split_first()
        && (position.offset as usize) < end
    {
        *entities = later;
        let start = at.max(position.offset as usize);
        let stop = (position.offset as usize + position.length as usize).clamp(start, end);
        text.push_str(&String::from_utf16_lossy(&units[at..start]));
        let inside = marked(units, start, stop, entities);
        let is_line_end = units.get(stop).is_none_or(|unit| *unit == u16::from(b'\n'));
        match entity {
            TextEntity::Pre { language, .. } => push_block(
                &mut text,
                &fenced(language.as_deref().unwrap_or_default(), &inside),
                is_line_end,
            ),
            TextEntity::Code(_) if inside.contains('\n') => push_block(&mut text, &fenced("", &inside), is_line_end),
            TextEntity::Blockquote(_) | TextEntity::ExpandableBlockquote(_) => {
                push_block(&mut text, &block_quote(&inside), is_line_end)
            }
            TextEntity::Code(_) => text.push_str(&inline_code(&inside)),
            TextEntity::TextLink { url, .. } => text.push_str(&format!("[{inside}]({url})")),
            // The marks that the user typed for these, as in `__init__.py` or `a || b || c`.
            TextEntity::Italic(_) => text.push_str(&format!("__{inside}__")),
            TextEntity::Spoiler(_) => text.push_str(&format!("||{inside}||")),
            TextEntity::Strikethrough(_) => text.push_str(&format!("~~{inside}~~")),
            _ => text.push_str(&format!("**{inside}**")),
        }
        at = stop;
    }
    text + &String::from_utf16_lossy(&units[at..end])
}

/// A block has its lines to itself.
fn push_block(text: &mut String, block: &str, is_line_end: bool) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text.push_str(block);
    if !is_line_end {
        text.push('\n');
    }
}

pub fn from_blocks(blocks: &[RichBlock]) -> String {
    blocks
        .iter()
        .map(block)
        .filter(|text| !text.is_empty())
        .collect::<Vec<_>>()
        .join("\n\n")
}

fn block(block: &RichBlock) -> String {
    let quoted = |text: String, credit: &Option<RichText>| {
        block_quote(&format!("{text}\n{}", credit.as_ref().map(inline).unwrap_or_default()))
    };
    match block {
        RichBlock::Paragraph(text) | RichBlock::Footer(text) | RichBlock::Thinking(text) => inline(text),
        RichBlock::SectionHeading(text, level) => {
            format!("{} {}", "#".repeat((*level).clamp(1, 6) as usize), inline(text))
        }
        RichBlock::Preformatted(code) => fenced(code.language.as_deref().unwrap_or_default(), &inline(&code.text)),
        RichBlock::MathematicalExpression(formula) => format!("$${formula}$$"),
        RichBlock::BlockQuotation(it) => quoted(from_blocks(&it.blocks), &it.credit),
        RichBlock::ExpandableBlockQuotation(it) => quoted(inline(&it.text), &it.credit),
        RichBlock::PullQuotation(it) => quoted(inline(&it.text), &it.credit),
        RichBlock::Details(it) => format!("{}\n\n{}", inline(&it.summary), from_blocks(&it.blocks)),
        RichBlock::List(items) => {
            let mut lines = Vec::new();
            for item in items {
                let label = if item.label.starts_with(char::is_alphanumeric) {
                    &item.label
                } else {
                    "-"
                };
                let tick = match (item.has_checkbox, item.is_checked) {
                    (_, Some(true)) => "[x] ",
                    (Some(true), _) => "[ ] ",
                    _ => "",
                };
                lines.push(format!(
                    "{label} {tick}{}",
                    from_blocks(&item.blocks).replace('\n', "\n   ")
                ));
            }
            lines.join("\n")
        }
        RichBlock::Table(table) => {
            let mut lines: Vec<_> = table.caption.iter().map(inline).collect();
            for (index, row) in table.cells.iter().enumerate() {
                let cells: Vec<_> = row
                    .iter()
                    .map(|cell| cell.text.as_ref().map(inline).unwrap_or_default())
                    .collect();
                lines.push(format!("| {} |", cells.join(" | ")));
                if index == 0 {
                    lines.push(format!("|{}", "---|".repeat(row.len())));
                }
            }
            lines.join("\n")
        }
        RichBlock::Divider => "---".to_owned(),
        RichBlock::Anchor(_) | RichBlock::Buttons(_) => String::new(),
        _ => "[media in this message, which is not attached]".to_owned(),
    }
}

fn inline(text: &RichText) -> String {
    match text {
        RichText::PlainText(text) | RichText::Reference(text) => text.clone(),
        RichText::Array(parts) => parts.iter().map(inline).collect(),
        RichText::Bold(text) => format!("**{}**", inline(text)),
        RichText::Italic(text) => format!("__{}__", inline(text)),
        RichText::Strikethrough(text) => format!("~~{}~~", inline(text)),
        RichText::Spoiler(text) => format!("||{}||", inline(text)),
        RichText::Code(text) => inline_code(&inline(text)),
        RichText::MathematicalExpression(formula) => format!("${formula}$"),
        RichText::Superscript(text) => format!("^{}", inline(text)),
        RichText::Subscript(text) => format!("_{}", inline(text)),
        RichText::Url(link) => format!("[{}]({})", inline(&link.text), link.value),
        RichText::Marked(text) | RichText::Underline(text) => inline(text),
        RichText::AnchorLink(it)
        | RichText::BankCardNumber(it)
        | RichText::BotCommand(it)
        | RichText::Cashtag(it)
        | RichText::EmailAddress(it)
        | RichText::Hashtag(it)
        | RichText::Mention(it)
        | RichText::PhoneNumber(it)
        | RichText::ReferenceLink(it) => inline(&it.text),
        RichText::DateTime(it) => inline(&it.text),
        RichText::TextMention(it) => inline(&it.text),
        RichText::CustomEmoji(emoji) => emoji.alternative_text.clone(),
        RichText::Anchor(_) | RichText::Button(_) => String::new(),
    }
}
