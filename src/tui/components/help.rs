//! The text of the help page. It is built from the user's settings and the table of commands.

use crate::config::{BINDINGS, Config, KeyAction, Keymap};
use crate::protocol::CommandGroup;
use crate::tui::render::{Format, Section};

const TAB_MARKS: [(&str, &str); 7] = [
    ("?", "waiting for your answer"),
    ("●", "working"),
    ("○", "starting its agent"),
    ("‖", "paused at a usage limit"),
    ("◷", "idle, with a timer set"),
    ("✓", "finished since you last looked"),
    ("✗", "failed"),
];

/// A table of the help, with one row for each key or command.
struct Topic {
    title: &'static str,
    rows: Vec<HelpRow>,
}

struct HelpRow {
    input: String,
    does: &'static str,
}

fn row(input: impl Into<String>, does: &'static str) -> HelpRow {
    HelpRow {
        input: input.into(),
        does,
    }
}

pub fn sections(config: &Config) -> Vec<Section> {
    let mut commands = CommandGroup::all().map(|group| Topic {
        title: group.title(),
        rows: group
            .commands()
            .map(|command| row(command.usage(), command.does))
            .collect(),
    });
    let mut topics = Vec::from_iter(commands.next());
    topics.extend([keys(config), draft(&config.keys), approvals(&config.keys), tab_marks()]);
    topics.extend(commands);
    topics
        .iter()
        .flat_map(|topic| [table(topic), Section::blank()])
        .collect()
}

fn draft(keymap: &Keymap) -> Topic {
    Topic {
        title: "In the draft",
        rows: vec![
            row("@FILE", "attach a file or an image; a list helps you find it"),
            row("/", "list Friday's commands and the agent's"),
            row("!COMMAND", "run a shell command; its output goes with your next prompt"),
            row(format!("\\ then {}", keymap.label(KeyAction::Send)), "start a new line"),
            row("↑, ↓", "bring back an earlier prompt"),
            row("↓", "list background jobs and timers, if the draft is empty"),
            row("?", "show this help, if the draft is empty"),
            row("exit", "quit; a running turn goes on"),
        ],
    }
}

fn approvals(keymap: &Keymap) -> Topic {
    let label = |action| keymap.label(action);
    let send = label(KeyAction::Send);
    Topic {
        title: "At an approval",
        rows: vec![
            row(&send, "allow once, as soon as that option is highlighted"),
            row(format!("y, {send}"), "allow once"),
            row(format!("n, {send}"), "refuse"),
            row(
                format!("Other words, {send}"),
                "refuse, and tell the agent what to do instead",
            ),
            row(
                format!("{}, words, {send}", label(KeyAction::Focus)),
                "allow once, and send the agent a note",
            ),
            row(format!("↑, ↓ or a number, {send}"), "choose another option"),
            row(
                format!("{}, {send}", label(KeyAction::NextMode)),
                "if the agent asks to edit a file, allow all edits",
            ),
            row(
                label(KeyAction::Editor),
                "if the agent shows a plan, edit it before you approve it",
            ),
            row(
                label(KeyAction::Focus),
                "move between the approval and a draft that you began earlier",
            ),
        ],
    }
}

fn tab_marks() -> Topic {
    Topic {
        title: "Tab marks",
        rows: TAB_MARKS.map(|(mark, meaning)| row(mark, meaning)).into(),
    }
}

fn keys(config: &Config) -> Topic {
    let keymap = &config.keys;
    let mut rows = Vec::new();
    for binding in BINDINGS {
        let does = match binding.action {
            KeyAction::Tab(_) => continue,
            KeyAction::Send if config.steer_on_enter => "send the prompt at once, even if the agent is working",
            KeyAction::Steer if config.steer_on_enter => "queue the draft; with no draft, send the queued prompts now",
            _ => binding.does,
        };
        rows.push(row(keymap.labels(binding.action).join(", "), does));
    }
    rows.push(row(tab_keys(keymap), "go to the tab with that number"));
    Topic { title: "Keys", rows }
}

fn tab_keys(keymap: &Keymap) -> String {
    let keys: Vec<_> = (1..=9)
        .flat_map(|number| keymap.labels(KeyAction::Tab(number)))
        .collect();
    if keys.iter().cloned().eq((1..=9).map(|number| format!("Alt+{number}"))) {
        "Alt+1…9".to_owned()
    } else {
        keys.join(", ")
    }
}

fn table(topic: &Topic) -> Section {
    let mut markdown = format!("|{}||\n|-|-|\n", topic.title);
    for HelpRow { input, does } in &topic.rows {
        markdown += &format!("|{}|{}|\n", escape(input), escape(does));
    }
    Section::new(Format::Markdown, markdown)
}

/// Writes punctuation as entities, so that it has no meaning in Markdown.
fn escape(text: &str) -> String {
    let entity = |c: char| {
        if c.is_ascii_punctuation() {
            format!("&#{};", u32::from(c))
        } else {
            c.to_string()
        }
    };
    text.chars().map(entity).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::ConversationState::{Failed, Idle, Starting, Waiting, Working};
    use crate::model::{Ending, PauseStage, Summary};
    use crate::tui::render::theme;

    #[test]
    fn the_help_explains_exactly_the_marks_that_tabs_show() {
        let tab = |state| Summary::sample(1, "/a", state);
        let scheduled = Summary { timers: 1, ..tab(Idle) };
        let finished = Summary {
            unseen: Some(Ending::Done),
            ..tab(Idle)
        };
        let paused = Summary {
            pause: Some(PauseStage::Undecided { resets_at: None }),
            ..tab(Idle)
        };
        let tabs = [
            tab(Waiting),
            tab(Working),
            tab(Starting),
            paused,
            scheduled,
            finished,
            tab(Failed),
        ];
        assert_eq!(
            tabs.map(|tab| theme::badge(&tab).unwrap().symbol),
            TAB_MARKS.map(|(mark, _)| mark)
        );
    }
}
