//! Shortens the paths in the server's messages for the screen. The server always writes full paths, because scripts
//! read the same messages.

use std::path::Path;
use std::sync::Arc;

use crate::client::ConnectionEvent;
use crate::model::{Entry, EntryKind, Host, Paths, Question, QuestionKind, Summary};
use crate::protocol::{Action, Command, MenuKind, Outcome, Reply};

/// The characters that can come directly before a path in a message.
const OPENERS: [char; 4] = ['"', '(', ' ', '\n'];

pub struct ShortPaths<'a> {
    /// The paths of the machine that has sent the message.
    paths: &'a Paths,
    host: Option<&'a Host>,
    open: &'a [Summary],
}

/// How a message names a worktree.
#[derive(Clone, Copy, PartialEq)]
enum Worktrees {
    ByName,
    /// The message keeps the worktree's path, because the user may need to find the folder to fix a problem in it.
    ByPath,
}

/// The short form of the start of a text, and the text after the part that it replaces.
struct Shortened<'t> {
    start: String,
    after: &'t str,
}

impl<'a> ShortPaths<'a> {
    pub fn new(paths: &'a Paths, host: Option<&'a Host>, open: &'a [Summary]) -> Self {
        Self { paths, host, open }
    }

    /// Shortens the paths in the event's messages. Answers, tool calls and drafts stay as they are.
    pub fn apply_to(&self, event: &mut ConnectionEvent) {
        match event {
            ConnectionEvent::Snapshot { greeting, .. } => {
                self.shorten(&mut greeting.text, Worktrees::ByName);
                for project in &mut greeting.missing {
                    self.shorten(&mut project.text, Worktrees::ByPath);
                }
            }
            ConnectionEvent::Closed { reason: Some(text), .. } => self.shorten(text, Worktrees::ByPath),
            ConnectionEvent::Entry { entry, .. } => self.shorten_entry(entry),
            ConnectionEvent::Offer { reply, .. } => self.shorten_reply(reply, Worktrees::ByName),
            ConnectionEvent::Reply { request, reply, .. } => match request.action() {
                // The text of this reply is the agent's answer.
                Some(Action::LastAnswer) => {}
                Some(Action::Command(Command::Status)) => self.shorten_reply(reply, Worktrees::ByPath),
                _ => self.shorten_reply(reply, Worktrees::ByName),
            },
            _ => {}
        }
    }

    fn shorten_reply(&self, Reply { text, outcome }: &mut Reply, worktrees: Worktrees) {
        match outcome {
            Outcome::Done | Outcome::Started(_) | Outcome::Moved { .. } | Outcome::Exported { .. } => {
                self.shorten(text, worktrees)
            }
            Outcome::Failed => self.shorten(text, Worktrees::ByPath),
            // A command that the user agrees to run is shown exactly as it will run.
            Outcome::Menu(menu) if menu.kind == MenuKind::Consent => {}
            Outcome::Menu(menu) => {
                let worktrees = if menu.kind == MenuKind::Problem {
                    Worktrees::ByPath
                } else {
                    worktrees
                };
                self.shorten(text, worktrees);
                for choice in &mut menu.choices {
                    self.shorten(&mut choice.label, worktrees);
                    self.shorten(&mut choice.detail, worktrees);
                }
            }
            Outcome::Page(page) => page.entries.iter_mut().for_each(|entry| self.shorten_entry(entry)),
            _ => {}
        }
    }

    fn shorten_entry(&self, entry: &mut Entry) {
        if let EntryKind::Notice(_) = entry.kind {
            self.shorten(&mut entry.text, Worktrees::ByPath);
        }
    }

    fn shorten(&self, text: &mut String, worktrees: Worktrees) {
        replace_paths(text, |path| {
            let by_name = worktrees == Worktrees::ByName;
            if by_name && let Some(worktree) = self.open_worktree(path) {
                return Some(worktree);
            }
            let worktree = self.own_worktree(path).filter(|_| by_name);
            let mut short = worktree.or_else(|| in_home(path, &self.paths.home))?;
            if let Some(host) = self.host {
                short.start = host.qualify(&short.start);
            }
            Some(short)
        });
    }

    fn open_worktree<'t>(&self, text: &'t str) -> Option<Shortened<'t>> {
        let host = self.host.map(Host::as_str);
        let mut on_machine = self.open.iter().filter(|summary| summary.project.host() == host);
        on_machine.find_map(|summary| {
            let after = strip_folder(text, summary.project.path_on_host()).filter(|after| ends_path(after))?;
            Some(Shortened {
                start: summary.worktree_name()?,
                after,
            })
        })
    }

    /// Recognises a worktree that Friday made, even if it has no tab. Its folder is already named `project@branch`.
    fn own_worktree<'t>(&self, text: &'t str) -> Option<Shortened<'t>> {
        let inside = strip_folder(text, &self.paths.worktrees())?.strip_prefix('/')?;
        let (_repository, name) = inside.lines().next()?.split_once('/')?;
        let end = name.find('@')? + 1;
        let is_whole = !name[end..].split(' ').next()?.contains('/');
        let start = inside.find('/')? + 1;
        is_whole.then(|| Shortened {
            start: name[..end].to_owned(),
            after: &inside[start + end..],
        })
    }
}

/// Returns the question with `~` in its paths if Friday asks it. An agent's question is returned as it is.
pub fn shorten_question(question: &Arc<Question>, home: &Path) -> Arc<Question> {
    if question.kind != QuestionKind::Trust {
        return question.clone();
    }
    let mut question = Question::clone(question);
    for output in question.subject.iter_mut().flat_map(|subject| &mut subject.output) {
        replace_paths(&mut output.text, |path| in_home(path, home));
    }
    for option in &mut question.options {
        replace_paths(&mut option.label, |path| in_home(path, home));
    }
    Arc::new(question)
}

/// Shortens the absolute paths in `text`. At the start of each path, calls `shorten` with the rest of the text, and
/// replaces the path with the short form that `shorten` returns.
fn replace_paths(text: &mut String, shorten: impl Fn(&str) -> Option<Shortened<'_>>) {
    let mut result = String::new();
    let mut rest = text.as_str();
    let mut is_in_command = false;
    while let Some(slash) = rest.find('/') {
        let (before, path) = rest.split_at(slash);
        result += before;
        // Text in backticks is a command for the user to copy. A shell does not expand `~` in quotes.
        is_in_command ^= before.matches('`').count() % 2 == 1;
        let is_start = !is_in_command && (result.is_empty() || result.ends_with(OPENERS));
        if is_start && let Some(Shortened { start, after }) = shorten(path) {
            result += &start;
            rest = after;
        } else {
            result.push('/');
            rest = &path[1..];
        }
    }
    *text = result + rest;
}

fn in_home<'t>(text: &'t str, home: &Path) -> Option<Shortened<'t>> {
    let after = strip_folder(text, home)?;
    let start = "~".to_owned();
    (after.starts_with('/') || ends_path(after)).then_some(Shortened { start, after })
}

fn strip_folder<'t>(text: &'t str, folder: &Path) -> Option<&'t str> {
    let folder = folder.to_str()?.trim_end_matches('/');
    text.strip_prefix(folder).filter(|_| !folder.is_empty())
}

/// Returns true if a path in a message ends where `after` begins.
fn ends_path(after: &str) -> bool {
    let after = after.trim_start_matches(['.', ',', ':', ';', '?', ')', '"']);
    after.chars().next().is_none_or(char::is_whitespace)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::ConversationState;

    fn shortened(home: &str, text: &str, worktrees: Worktrees) -> String {
        let paths = Paths {
            home: home.into(),
            config: "/unused".into(),
            state: "/unused".into(),
            data: "/home/al/data".into(),
        };
        let open = [Summary {
            worktree_of: Some("shop".into()),
            branch: Some("fix/login".into()),
            ..Summary::sample(1, "/home/al/by-hand", ConversationState::Idle)
        }];
        let mut text = text.to_owned();
        ShortPaths::new(&paths, None, &open).shorten(&mut text, worktrees);
        text
    }

    #[test]
    fn the_home_folder_and_worktrees_get_their_short_names() {
        for (text, expected) in [
            ("Switched to /home/al/日本.", "Switched to ~/日本."),
            ("(resumed in /home/al)\n\"/home/al/a b\"", "(resumed in ~)\n\"~/a b\""),
            (
                "Switched to /home/al/by-hand. Reading…",
                "Switched to shop@fix/login. Reading…",
            ),
            (
                "/home/al/by-hand2 and /home/al/by-hand/.env",
                "~/by-hand2 and ~/by-hand/.env",
            ),
            (
                "Removed /home/al/data/worktrees/api-1f/api@old. Run /diff.",
                "Removed api@old. Run /diff.",
            ),
            (
                "/home/al/data/worktrees/api-1f/api@old/a",
                "~/data/worktrees/api-1f/api@old/a",
            ),
        ] {
            assert_eq!(shortened("/home/al", text, Worktrees::ByName), expected);
        }
        assert_eq!(
            shortened("/home/al/", "/home/al/by-hand", Worktrees::ByPath),
            "~/by-hand"
        );
    }

    #[test]
    fn other_folders_and_commands_stay_whole() {
        for text in [
            "/home/alice/a",
            "/home/al.old/a",
            "/mnt/home/al/a",
            "file:///home/al/a",
            "Run `cd \"/home/al/a b\"`.",
        ] {
            assert_eq!(shortened("/home/al", text, Worktrees::ByName), text);
        }
        assert_eq!(
            shortened("/", "Run /help in /srv.", Worktrees::ByName),
            "Run /help in /srv."
        );
    }
}
