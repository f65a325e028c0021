//! The dock: the rows that stay visible under the transcript. It shows the agent's plan, the queued prompts, the reason
//! for a delay, "Sending:" rows for unacknowledged text, and unsent review comments. It also says when the output of
//! shell commands will be sent with the next prompt.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Span;

use crate::config::{KeyAction, Keymap};
use crate::model::{ConversationState, Details, DiffScope, PlanStep, Progress, QueuedPrompt, Summary, Timing};
use crate::tui::render::draw::{line, paragraph, put_rows, split_bottom};
use crate::tui::render::{Row, fit, theme};
use crate::util::text::{excerpt, pluralize};

/// Draws the dock at the bottom of `area`, using at most half of the height. Returns the unused part of `area`.
/// `unsent` lists the texts that the server has not acknowledged yet.
pub fn draw(
    area: Rect,
    buffer: &mut Buffer,
    summary: &Summary,
    details: &Details,
    unsent: &[&str],
    keymap: &Keymap,
) -> Rect {
    let state = summary.state;
    let room = usize::from(area.height / 2);
    let width = area.width;
    let mut rows = match &details.status_text {
        // Leave out the status text of a failed conversation, because the transcript already shows why it failed.
        Some(text) if state != ConversationState::Failed => paragraph(text, theme::WARNING, width),
        _ => Vec::new(),
    };
    rows.extend(
        unsent
            .iter()
            .map(|text| line(&format!("Sending: {}", excerpt(text, 200)), theme::FAINT, width)),
    );
    if details.outputs > 0 {
        let commands = pluralize(details.outputs, "command");
        let key = keymap.label(KeyAction::Dismiss);
        rows.push(line(
            &format!("The output of {commands} goes with your next prompt · {key} discards the output"),
            theme::FAINT,
            width,
        ));
    }
    rows.extend(comments(
        &details.comments,
        summary.review_scope(),
        room.saturating_sub(rows.len()) / 2,
        width,
    ));
    rows.truncate(room);
    let has_plan = details.plan.iter().any(|step| step.progress != Progress::Done);
    let queue = queue(
        &details.queue,
        (room - rows.len()).div_ceil(1 + usize::from(has_plan)).min(6),
        width,
        keymap,
    );
    let plan = if has_plan {
        // Between turns, the plan takes only one row.
        let most = if state.is_busy() { 8 } else { 1 };
        plan(&details.plan, (room - rows.len() - queue.len()).min(most), width)
    } else {
        Vec::new()
    };
    let mut rows = [plan, queue, rows].concat();
    if (1..room.saturating_sub(2)).contains(&rows.len()) {
        rows.insert(0, Row::default());
    }
    let (rest, dock) = split_bottom(area, rows.len() as u16);
    put_rows(dock, buffer, &rows);
    rest
}

/// Returns rows that remind the user of unsent review comments, because a typed prompt does not include those comments.
/// At most `room` comments are listed.
fn comments(comments: &[String], scope: DiffScope, room: usize, width: u16) -> Vec<Row> {
    if comments.is_empty() {
        return Vec::new();
    }
    let count = pluralize(comments.len(), "unsent comment");
    let mut rows = paragraph(
        &format!("{count} · to send, run {} and press s", scope.command()),
        theme::WARNING,
        width,
    );
    for comment in comments.iter().take(room.min(3)) {
        rows.push(line(&format!("  {comment}"), theme::FAINT, width));
    }
    rows
}

fn plan(steps: &[PlanStep], room: usize, width: u16) -> Vec<Row> {
    let room_for_steps = room.saturating_sub(1);
    let done = steps.iter().filter(|step| step.progress == Progress::Done).count();
    let next = steps
        .iter()
        .position(|step| step.progress != Progress::Done)
        .unwrap_or_default();
    let heading = format!("Plan {done}/{}", steps.len());
    if room == 1 {
        return vec![line(&format!("{heading}: {}", steps[next].text), theme::ACCENT, width)];
    }
    let shown = steps.iter().skip(next.min(steps.len().saturating_sub(room_for_steps)));
    let rows = shown.map(|step| {
        let (mark, style) = theme::progress(step.progress);
        let text = Span::styled(
            &step.text,
            if step.progress == Progress::Done {
                theme::FAINT
            } else {
                theme::PLAIN
            },
        );
        fit(&[Span::raw("  "), Span::styled(mark, style), text], width.into())
    });
    [line(&heading, theme::ACCENT, width)]
        .into_iter()
        .chain(rows)
        .take(room)
        .collect()
}

fn queue(prompts: &[QueuedPrompt], room: usize, width: u16, keymap: &Keymap) -> Vec<Row> {
    if prompts.is_empty() {
        return Vec::new();
    }
    let count = |timing| prompts.iter().filter(|prompt| prompt.timing == timing).count();
    let heading = match (count(Timing::Paused), count(Timing::InTurn)) {
        (0, 0) => "Steering…".to_owned(),
        (0, queued) => {
            let steer = keymap.label(KeyAction::Steer);
            format!(
                "{} queued · ↑ edits the last prompt · {steer} steers now",
                pluralize(queued, "prompt")
            )
        }
        (paused, _) => format!("{paused} paused · /queue run or /queue drop"),
    };
    let rows = prompts.iter().zip(1..).map(|(prompt, number)| {
        let state = match prompt.timing {
            Timing::AtOnce => Span::styled("↳ ", theme::ACCENT),
            Timing::InTurn => Span::default(),
            Timing::Paused => Span::styled("paused ", theme::WARNING),
        };
        fit(
            &[
                Span::styled(format!("  {number}. "), theme::FAINT),
                state,
                Span::raw(&prompt.excerpt),
            ],
            width.into(),
        )
    });
    [line(&heading, theme::ACCENT, width)]
        .into_iter()
        .chain(rows)
        .take(room)
        .collect()
}

#[cfg(test)]
mod tests {
    use ratatui::style::{Color, Modifier};

    use super::*;
    use crate::model::PromptId;
    use crate::tui::components::testing::drawn;

    #[test]
    fn the_plan_and_the_queue_share_half_of_the_room() {
        let step = |text: &str, progress| PlanStep {
            text: text.to_owned(),
            progress,
        };
        let details = Details {
            plan: vec![step("read", Progress::Done), step("write", Progress::Running)],
            queue: vec![QueuedPrompt {
                id: PromptId(1),
                excerpt: "later".into(),
                timing: Timing::Paused,
            }],
            ..Details::default()
        };
        let at = |height| {
            drawn(40, height, |area, buffer| {
                draw(
                    area,
                    buffer,
                    &Summary::sample(1, "/api", ConversationState::Working),
                    &details,
                    &[],
                    &Keymap::default(),
                )
            })
        };
        assert_eq!(at(20).style("read").1, Modifier::DIM);
        assert_eq!(at(20).style("paused later").0, Color::Yellow);
        assert_eq!(
            at(4).lines(),
            ["", "", "Plan 1/2: write", "1 paused · /queue run or /queue drop"]
        );
    }
}
