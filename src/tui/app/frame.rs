//! Lays out the screen and draws one frame.

use crossterm::event::MouseEvent;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::Span;
use tokio::time::Instant;

use super::completer::Completer;
use super::machines::unacknowledged;
use super::overlay::{Context, Overlay, OverlayKind, Overlays};
use super::setup::Setup;
use super::workspace::Workspace;
use crate::client::remote::{HostError, HostStatus};
use crate::config::{Config, KeyAction, Keymap};
use crate::model::{ConversationId, ConversationState, Details};
use crate::tui::components::activity::Activity;
use crate::tui::components::status::StatusLine;
use crate::tui::components::{KeyFocus, ScreenSelection, TabBar, dock, status};
use crate::tui::render::draw::{put_rows, rule_with, split_bottom, split_top};
use crate::tui::render::theme;

/// The smallest window height at which the tabs and the draft stay visible around an overlay. In a shorter window, the
/// overlay covers them.
const MIN_HEIGHT_AROUND_OVERLAY: u16 = 16;
const MIN_HEIGHT_FOR_ACTIVITY: u16 = 6;
/// The smallest window height at which a line separates the draft from the status line.
const MIN_HEIGHT_FOR_LOWER_RULE: u16 = 20;

/// The parts of the screen that belong to no conversation, and where they were last drawn.
#[derive(Default)]
pub struct Frame {
    tab_bar: TabBar,
    selection: ScreenSelection,
    spinner: Option<Spinner>,
}

/// The content and position of the spinner's line in the last frame. With these, the line can be redrawn without
/// drawing a whole frame.
#[derive(Clone, Copy)]
pub struct Spinner {
    pub activity: Activity,
    pub area: Rect,
}

/// The state that is needed to draw a frame. Some fields are mutable only because they cache their layout.
pub struct Scene<'a> {
    pub setup: &'a Setup,
    pub workspace: &'a mut Workspace,
    pub overlays: &'a mut Overlays,
    pub completer: &'a Completer,
    pub hint: Option<&'a str>,
}

impl Frame {
    pub fn spinner(&self) -> Option<Spinner> {
        self.spinner
    }

    pub fn tab_at(&self, column: u16) -> Option<ConversationId> {
        self.tab_bar.tab_at(column)
    }

    /// Selects text outside the transcript. The transcript has its own selection, which moves with its text.
    pub fn select_with_mouse(&mut self, event: MouseEvent) {
        self.selection.mouse(event, Instant::now());
    }

    pub fn clear_selection(&mut self) {
        self.selection.clear();
    }

    /// Returns the text that the user has just finished selecting. Call this after each frame.
    pub fn take_selected_text(&mut self) -> Option<String> {
        self.selection.after_draw()
    }

    /// Draws the whole screen, and returns the cursor's position. Drawing sends no requests, and changes only layout
    /// caches.
    pub fn draw(&mut self, mut scene: Scene, buffer: &mut Buffer) -> Option<Position> {
        let screen = buffer.area;
        let workspace = &*scene.workspace;
        let connections = workspace.connections();
        let health = connections.to(workspace.machine()).replica().health();
        let (rest, status_line) = split_bottom(screen, u16::from(screen.height >= 3));
        let (rest, lower_rule) = split_bottom(rest, u16::from(screen.height >= MIN_HEIGHT_FOR_LOWER_RULE));
        let rule = rule_with(Span::default(), rule_style(workspace), lower_rule.width);
        put_rows(lower_rule, buffer, &[rule]);
        let (tab_line, below_tabs) = split_top(rest, u16::from(screen.height >= 5));
        self.tab_bar
            .draw(tab_line, buffer, workspace.summaries(), workspace.current());
        let status = StatusLine {
            summary: workspace.summary(),
            details: workspace.details(),
            health,
            is_attached: workspace.is_online(),
            down_lists_jobs: workspace.down_lists_jobs(),
            config: &scene.setup.config,
            path: workspace
                .summary()
                .map(|it| connections.short_path(&it.project, &scene.setup.paths.home))
                .unwrap_or_default(),
        };
        status.draw(status_line, buffer);
        let body = match host_trouble(workspace, scene.setup.keymap()) {
            Some(trouble) => status::draw_banner(below_tabs, buffer, &trouble, theme::WARNING),
            None => status::draw_store_trouble(below_tabs, buffer, health),
        };

        let (above_editor, cursor) = draw_editor(scene.workspace, &scene.setup.config, body, buffer);
        self.draw_conversation(&mut scene, above_editor, buffer);
        self.selection.draw(buffer);
        let Some(kind) = scene.overlays.front_mut().map(|overlay| overlay.kind()) else {
            return cursor;
        };
        // An overlay uses the full width, so that no pieces of the transcript show beside it. In a short window, the
        // overlay takes the whole screen, unless that would cover a warning about the database or the host. `body`
        // differs from `below_tabs` only if that warning is shown.
        let area_for = |kind| {
            if screen.height < MIN_HEIGHT_AROUND_OVERLAY {
                if body == below_tabs {
                    screen
                } else {
                    body.union(status_line)
                }
            } else {
                match kind {
                    OverlayKind::Choice => above_editor,
                    OverlayKind::Page => split_bottom(body, 1).0,
                }
            }
        };
        self.spinner = None;
        let context = Context::new(scene.setup, scene.workspace);
        if kind == OverlayKind::Choice
            && let Some(overview) = scene.overlays.covered_overview_mut()
        {
            overview.draw(area_for(OverlayKind::Page), buffer, None, context);
        }
        for dimmed in [tab_line, body, status_line] {
            buffer.set_style(dimmed, theme::FAINT.not_bold());
        }
        scene
            .overlays
            .front_mut()?
            .draw(area_for(kind), buffer, scene.hint, context)
    }

    fn draw_conversation(&mut self, scene: &mut Scene, area: Rect, buffer: &mut Buffer) {
        let keymap = scene.setup.keymap();
        let workspace = &mut *scene.workspace;
        let (rest, rule) = split_bottom(area, u16::from(buffer.area.height >= 4));
        let rest = scene.completer.draw(rest, buffer, keymap);
        let rest = workspace
            .composer_mut()
            .draw_question(rest, buffer, keymap, KeyFocus::Composer);
        let rest = draw_dock(workspace, keymap, rest, buffer);
        let rest = self.draw_activity(workspace, rest, buffer);
        let more_below = draw_transcript(workspace, rest, buffer);

        let hint = match scene.hint {
            Some(hint) => hint.to_owned(),
            None if more_below => format!("↓ more below · {}", keymap.label(KeyAction::ScrollDown)),
            None => String::new(),
        };
        let style = rule_style(workspace);
        put_rows(
            rule,
            buffer,
            &[rule_with(Span::styled(hint, theme::WARNING), style, rule.width)],
        );
    }

    /// Draws the spinner's line at the bottom of `area`, with a blank line above it. Returns the unused part of `area`.
    fn draw_activity(&mut self, workspace: &Workspace, area: Rect, buffer: &mut Buffer) -> Rect {
        self.spinner = None;
        let activity = workspace
            .summary()
            .zip(workspace.details())
            .and_then(|(summary, details)| Activity::of(summary, details));
        let Some(activity) = activity else { return area };
        if area.height < MIN_HEIGHT_FOR_ACTIVITY || !workspace.is_online() {
            return area;
        }
        let (rest, line) = split_bottom(area, 1);
        activity.draw(line, buffer);
        self.spinner = Some(Spinner { activity, area: line });
        split_bottom(rest, 1).0
    }
}

/// Draws the transcript on screen. Returns true if it has more rows below the view.
fn draw_transcript(workspace: &mut Workspace, area: Rect, buffer: &mut Buffer) -> bool {
    if let Some(remote) = workspace.remote().filter(|remote| !remote.is_online())
        && let Some(pane) = workspace.pane().filter(|pane| !pane.transcript().is_loaded())
    {
        let explanation = format!("The transcript appears when {} answers.", remote.host());
        pane.transcript().draw_without_entries(area, buffer, &explanation);
        return false;
    }
    let pane = workspace.pane_mut();
    pane.is_some_and(|pane| pane.transcript_mut().draw(area, buffer))
}

/// Says why the host of the tab on screen cannot be used, and what happens next.
fn host_trouble(workspace: &Workspace, keymap: &Keymap) -> Option<String> {
    let remote = workspace.remote()?;
    if remote.is_reconnecting() {
        return Some(format!("Friday is connecting to {} again.", remote.host()));
    }
    let trouble = remote.trouble()?;
    let send = keymap.label(KeyAction::Send);
    let next = match remote.status() {
        HostStatus::Down(HostError::NeedsSignIn(_)) => format!("To sign in, press {send} while the draft is empty."),
        HostStatus::Down(HostError::Unusable(_)) => format!("To connect again, press {send} while the draft is empty."),
        _ => "Friday keeps trying, and sends your prompts when the host is back.".to_owned(),
    };
    Some(format!("{trouble}\n{next}"))
}

/// Returns the style of the lines above and below the draft.
fn rule_style(workspace: &Workspace) -> Style {
    if workspace.composer().editor().is_shell() {
        theme::SHELL
    } else {
        theme::FAINT
    }
}

/// Draws the editor at the bottom of `area`. Returns the rest of the area, and the cursor's position.
fn draw_editor(
    workspace: &mut Workspace,
    config: &Config,
    area: Rect,
    buffer: &mut Buffer,
) -> (Rect, Option<Position>) {
    let label = |action| config.keys.label(action);
    let composer = workspace.composer();
    let is_working = workspace
        .summary()
        .is_some_and(|summary| summary.state == ConversationState::Working);
    let placeholder = if composer.editor().is_shell() {
        format!(
            "Type a shell command, or press {} to open a shell",
            label(KeyAction::Send)
        )
    } else if composer.has_question() {
        "Type to answer".to_owned()
    } else if is_working && config.steer_on_enter {
        format!("{} steers · {} queues", label(KeyAction::Send), label(KeyAction::Steer))
    } else if workspace.details().is_some_and(|details| details.awaits_subagents) {
        format!("{} sends your prompt at once", label(KeyAction::Send))
    } else if is_working {
        format!("{} queues · {} steers", label(KeyAction::Send), label(KeyAction::Steer))
    } else {
        format!(
            "Ask anything · {} projects · / commands · ! shell",
            label(KeyAction::Picker)
        )
    };
    let most_rows = buffer.area.height / if composer.has_question() { 8 } else { 3 };
    workspace
        .composer_mut()
        .draw_editor(area, buffer, most_rows, &placeholder)
}

fn draw_dock(workspace: &Workspace, keymap: &Keymap, area: Rect, buffer: &mut Buffer) -> Rect {
    let Some(summary) = workspace.summary() else {
        return area;
    };
    let unsent = unacknowledged::to_show(workspace.connections().of(summary.id), summary.id, Instant::now());
    dock::draw(
        area,
        buffer,
        summary,
        workspace.details().unwrap_or(&Details::default()),
        &unsent,
        keymap,
    )
}
