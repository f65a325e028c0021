//! Runs a critique: shows the reviewer's work in the transcript, and stores its findings as comments.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::handle::Server;
use crate::agent::{self, Launch, ReviewerEnd, ReviewerEvent};
use crate::conversation::Queue;
use crate::git::{WorkingTree, review};
use crate::model::{
    Comment, ConversationId, CritiqueId, DiffScope, Ending, FileDiff, FilePath, Opinion, Progress, REVIEWED_BYTES,
    ReviewedFiles, Reviewer, ReviewerPrompt, Seq, ToolPatch, add_findings, drop_findings_of,
};
use crate::store::Write;
use crate::util::process::off_thread;
use crate::util::quote::inline_code;
use crate::util::text::{name_some, pluralize};

/// The changes that a reviewer gets.
pub struct Changes {
    /// Root of the project's checkout.
    pub top: PathBuf,
    pub scope: DiffScope,
    pub files: Vec<FileDiff>,
    /// The project's files, without those that git ignores.
    pub paths: BTreeSet<FilePath>,
    /// The checkout's files before the reviewer started.
    pub before: WorkingTree,
}

/// A critique that is shown in a transcript, and that the user can stop.
pub struct Critique {
    server: Server,
    conversation: ConversationId,
    entry: Seq,
    reviewer: Reviewer,
    stop: CancellationToken,
}

pub struct CritiqueResult {
    pub id: CritiqueId,
    pub ending: Ending,
    summary: String,
    findings: Vec<Comment>,
    /// Friday's own remarks, such as anything that went wrong.
    pub notices: Vec<String>,
    /// True if the critique has added findings to the conversation's comments.
    pub has_comments: bool,
}

impl CritiqueResult {
    /// Returns the reviewer's summary and findings, and then the notices.
    pub fn report(&self) -> String {
        let findings = self.list_findings(Comment::location);
        paragraphs([self.summary.clone(), findings, self.notices.join("\n\n")])
    }

    /// Returns the summary and the findings.
    pub fn opinion_as_markdown(&self) -> String {
        paragraphs([self.summary.clone(), self.findings_as_markdown()])
    }

    /// Locations are code, so that a name such as `__init__.py` stays whole.
    fn findings_as_markdown(&self) -> String {
        self.list_findings(|finding| inline_code(&finding.location()))
    }

    fn list_findings(&self, location: impl Fn(&Comment) -> String) -> String {
        let mut list = match self.findings.len() {
            0 if self.ending == Ending::Done => "No findings that name a line.".to_owned(),
            0 => String::new(),
            count => format!("{}:", pluralize(count, "finding")),
        };
        for finding in &self.findings {
            list += &format!("\n- {}: {}", location(finding), finding.text.replace('\n', "\n  "));
        }
        list
    }
}

fn paragraphs(texts: impl IntoIterator<Item = String>) -> String {
    let texts: Vec<_> = texts.into_iter().filter(|text| !text.is_empty()).collect();
    texts.join("\n\n")
}

/// All that a reviewer has reported so far.
#[derive(Default)]
struct Heard {
    answer: String,
    notices: Vec<String>,
}

impl Critique {
    /// Adds the critique to the transcript. No command may be running in the conversation.
    pub fn begin(server: &Server, conversation: ConversationId, agent: &str) -> Result<Self> {
        server.change(|state| {
            let tab = state.tabs.get_mut(conversation)?;
            let stop = tab.begin_shell(&format!("Critique by {agent}"));
            tab.conversation_mut().mark_as_critique();
            tab.set_unseen(None);
            Ok(Self {
                server: server.clone(),
                conversation,
                entry: tab.conversation().last(),
                reviewer: Reviewer::new(agent, CritiqueId::fresh()),
                stop,
            })
        })
    }

    /// Returns the token that stops the reviewer when it is cancelled.
    pub fn stopper(&self) -> CancellationToken {
        self.stop.clone()
    }

    /// Runs the reviewer to its end. `requests` are the user's prompts.
    pub async fn run(self, launch: Launch, requests: Vec<String>, changes: Changes) -> CritiqueResult {
        let project = launch.project.clone();
        let scope = changes.scope;
        let ReviewerPrompt {
            text,
            left_out,
            withheld,
        } = ReviewerPrompt::new(&requests, &changes.files);
        let (sender, events) = mpsc::channel(256);
        let (end, heard) = tokio::join!(agent::review(launch, text, sender, &self.stop), self.show(events));
        let Heard { answer, mut notices } = heard;
        if !left_out.is_empty() {
            notices.push(format!(
                "The diff is over {} KiB, so the reviewer got only the names of these files: {}.",
                REVIEWED_BYTES >> 10,
                name_some(&left_out)
            ));
        }
        if !withheld.is_empty() {
            notices.push(format!(
                "The reviewer got only the names of these files, because they may hold secrets: {}.",
                name_some(&withheld)
            ));
        }

        let reviewer = self.reviewer.clone();
        let whole_answer = answer.clone();
        let read_answer = off_thread(move || {
            let files = ReviewedFiles {
                project: &project,
                diffs: &changes.files,
                paths: &changes.paths,
                read: &|path| review::current_text(&project, path),
            };
            let Opinion { findings, summary } = Opinion::read(&answer, &files);
            let comments = findings.into_iter().map(|it| files.comment_for(it, reviewer.clone()));
            Reading {
                summary,
                comments: comments.collect(),
                warning: describe_changed_files(&changes),
            }
        });
        let reading = read_answer.await.unwrap_or_else(|error| Reading {
            summary: whole_answer,
            comments: Vec::new(),
            warning: Some(format!("Cannot read the findings. {error:#}")),
        });
        notices.extend(reading.warning);
        let ending = match end {
            ReviewerEnd::Finished => Ending::Done,
            ReviewerEnd::Stopped => {
                notices.push("The critique was stopped.".to_owned());
                Ending::Cancelled
            }
            ReviewerEnd::Failed(reason) => {
                notices.push(format!("The critique failed. {reason}"));
                Ending::Failed
            }
        };
        let mut result = CritiqueResult {
            id: self.reviewer.critique,
            ending,
            summary: reading.summary,
            has_comments: !reading.comments.is_empty(),
            findings: reading.comments,
            notices,
        };
        if self.is_in_open_tab() {
            self.end(&result, scope);
        } else {
            let notice = "The conversation was closed, so no finding became a comment.";
            result.notices.push(notice.to_owned());
            result.has_comments = false;
        }
        self.server.store().flush_if_healthy().await;
        result
    }

    /// Copies the reviewer's words and tool calls to the transcript as they come, so that a crash loses none of them.
    async fn show(&self, mut events: mpsc::Receiver<ReviewerEvent>) -> Heard {
        let store = self.server.store();
        let mut heard = Heard::default();
        let mut batch = Vec::new();
        let mut is_mid_line = false;
        while events.recv_many(&mut batch, 256).await > 0 {
            let mut shown = String::new();
            for event in batch.drain(..) {
                match event {
                    ReviewerEvent::Opened(session) => _ = store.defer(vec![Write::HideSession(session)]),
                    ReviewerEvent::Notice(text) => heard.notices.push(text.to_owned()),
                    ReviewerEvent::Text(text) => {
                        is_mid_line = !text.ends_with('\n');
                        shown += &text;
                        heard.answer += &text;
                    }
                    ReviewerEvent::Call(headline) => {
                        let gap = if std::mem::take(&mut is_mid_line) { "\n" } else { "" };
                        shown += &format!("{gap}▸ {headline}\n");
                    }
                }
            }
            let patch = ToolPatch {
                more_output: Some(shown).filter(|shown| !shown.is_empty()),
                ..ToolPatch::default()
            };
            self.server.change(|state| {
                state.tabs.change(self.conversation, |conversation| {
                    if conversation.is_running_critique_at(self.entry) {
                        conversation.patch_shell(patch);
                    }
                });
            });
            self.stop.run_until_cancelled(store.room()).await;
        }
        heard
    }

    fn is_in_open_tab(&self) -> bool {
        let state = self.server.state();
        let tab = state.tabs.find(self.conversation);
        tab.is_some_and(|tab| tab.conversation().is_running_critique_at(self.entry))
    }

    fn end(&self, result: &CritiqueResult, scope: DiffScope) {
        let advice = result.has_comments.then(|| advice_on_findings(scope));
        let notices = paragraphs(result.notices.iter().cloned().chain(advice));
        self.server.change(|state| {
            let is_in_view = state.clients.is_viewing(self.conversation);
            let Ok(tab) = state.tabs.get_mut(self.conversation) else {
                return;
            };
            tab.set_unseen((!is_in_view).then_some(result.ending));
            let conversation = tab.conversation_mut();
            conversation.change_record(|record| {
                // Only a complete critique shows that the agent's earlier findings no longer apply.
                if result.ending == Ending::Done {
                    drop_findings_of(&mut record.comments, &self.reviewer.agent);
                }
                add_findings(&mut record.comments, result.findings.clone());
            });
            if result.ending == Ending::Cancelled {
                conversation.change_queue(Queue::pause);
            }
            let progress = match result.ending {
                Ending::Done => Progress::Done,
                _ => Progress::Failed,
            };
            conversation.end_critique([&result.summary, &result.findings_as_markdown(), &notices], progress);
        });
    }
}

/// What Friday has found in the reviewer's answer and in the checkout.
struct Reading {
    summary: String,
    comments: Vec<Comment>,
    warning: Option<String>,
}

pub fn advice_on_findings(scope: DiffScope) -> String {
    format!(
        "The findings are now comments. Run {} in the terminal, where d deletes one and s sends the rest. To send all \
         comments, run /diff send.",
        scope.command()
    )
}

/// Returns a warning if any file of the checkout has changed since the reviewer started.
fn describe_changed_files(changes: &Changes) -> Option<String> {
    let after = WorkingTree::of(&changes.top).and_then(WorkingTree::with_hidden_changes);
    match after.and_then(|after| after.changed_since(&changes.before)) {
        Ok(changed) if changed.is_empty() => None,
        Ok(changed) => Some(format!(
            "Warning: {} changed during the critique: {}. If that was not you or another conversation, the reviewer \
             did it. Run /diff to check.",
            pluralize(changed.len(), "file"),
            name_some(&changed)
        )),
        Err(error) => Some(format!(
            "Warning: Friday cannot tell whether any file has changed. {error:#}"
        )),
    }
}
