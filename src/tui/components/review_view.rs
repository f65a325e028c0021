//! Draws a review's list of files, and the part of the diff that is around the cursor.

use std::ops::RangeInclusive;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Span;

use super::review_pages::{CommentFocus, Pages, ReviewLine, comment_rows};
use crate::model::{Comment, FileStatus};
use crate::tui::render::{Direction, Row, call, draw, indent, theme, width};

/// The smallest width at which the list of files is beside the diff. In a narrower view, the list is above the diff.
const WIDE: u16 = 100;

/// The number of rows that stay visible beyond the cursor.
const MARGIN: usize = 3;

pub struct ReviewContent<'a> {
    pub pages: &'a mut Pages,
    pub cursor: ReviewLine,
    /// The selected lines, in the file that contains the cursor.
    pub range: RangeInclusive<usize>,
    pub comments: &'a [(ReviewLine, Comment)],
    /// The index of the comment that the keys act on.
    pub chosen: Option<usize>,
}

#[derive(Default)]
pub struct ReviewView {
    pub top: ReviewLine,
    /// The number of lines that Page Up and Page Down move the cursor. It is computed from the last frame.
    pub page: isize,
    /// The area in which the list of files was last drawn, and the first file that it showed.
    list: (Rect, usize),
}

impl ReviewView {
    pub fn file_at(&self, at: Position) -> Option<usize> {
        let (area, first) = self.list;
        area.contains(at).then(|| first + usize::from(at.y - area.y))
    }

    pub fn draw(&mut self, content: &mut ReviewContent, area: Rect, buffer: &mut Buffer) {
        let (list, diff) = if area.width >= WIDE {
            let (list, rest) = draw::split_left(area, (area.width / 4).min(50));
            (list, draw::split_left(rest, 2).1)
        } else {
            let (list, rest) = draw::split_top(area, (content.pages.files().len().min(5) as u16).min(area.height / 4));
            (list, draw::split_top(rest, list.height.min(1)).1)
        };
        self.draw_files(content, list, buffer);
        self.draw_diff(content, diff, buffer);
    }

    fn draw_files(&mut self, content: &mut ReviewContent, area: Rect, buffer: &mut Buffer) {
        let files = content.pages.files();
        let height = usize::from(area.height);
        let first = content
            .cursor
            .file
            .saturating_sub(height / 2)
            .min(files.len().saturating_sub(height));
        self.list = (area, first);
        for ((index, file), line) in files.iter().enumerate().skip(first).zip(area.rows()) {
            let remark = match file.status {
                FileStatus::Deleted => vec![Span::styled("deleted", theme::BAD)],
                FileStatus::Renamed { .. } if file.added + file.removed == 0 => {
                    vec![Span::styled("renamed", theme::FAINT)]
                }
                _ => call::totals(file.added, file.removed).split_off(1),
            };
            let room = usize::from(area.width).saturating_sub(remark.iter().map(Span::width).sum::<usize>() + 3);
            // A long path is shortened at its start, because the end of a path identifies the file best.
            let mut name = file.path.to_string();
            if file.is_staged {
                name += " (staged)";
            }
            while width(&name) > room
                && let Some((_, rest)) = name.trim_start_matches("…/").split_once('/')
            {
                name = format!("…/{rest}");
            }
            draw::list_row(line, buffer, vec![name.into()], remark, index == content.cursor.file);
        }
    }

    fn draw_diff(&mut self, content: &mut ReviewContent, area: Rect, buffer: &mut Buffer) {
        let height = usize::from(area.height);
        self.page = height.saturating_sub(1).max(1) as isize;
        let margin = MARGIN.min(height / 4);
        let lowest = self.place_above_cursor(content, margin + 1, area.width);
        let highest = self.place_above_cursor(content, height - margin, area.width);
        self.top = self.top.min(lowest).max(highest);
        let mut rows = Vec::new();
        let mut place = Some(self.top);
        while rows.len() < height
            && let Some(here) = place
        {
            rows.extend(self.rows(content, here, area.width));
            place = content.pages.step(here, Direction::Forward);
        }
        draw::put_rows(area, buffer, &rows);
    }

    /// Returns the earliest line at which the view can start while the cursor's line still fits within `room` rows.
    fn place_above_cursor(&self, content: &mut ReviewContent, room: usize, width: u16) -> ReviewLine {
        let mut place = content.cursor;
        let mut used = self.rows(content, place, width).len();
        while let Some(above) = content.pages.step(place, Direction::Backward) {
            used += self.rows(content, above, width).len();
            if used > room {
                break;
            }
            place = above;
        }
        place
    }

    fn rows(&self, content: &mut ReviewContent, place: ReviewLine, width: u16) -> Vec<Row> {
        let mut rows = content.pages.rows(place, width.saturating_sub(2));
        let is_in_range = place.file == content.cursor.file && content.range.contains(&place.line);
        let bar = Span::styled(if is_in_range { "▌ " } else { "  " }, theme::ACCENT);
        indent(&mut rows, &bar, &bar);
        let mut here: Vec<_> = content
            .comments
            .iter()
            .enumerate()
            .filter(|(_, (at, _))| *at == place)
            .collect();
        // The chosen comment goes first, because a line can have more comments than fit on the screen.
        let chosen = here.iter().position(|(index, _)| Some(*index) == content.chosen);
        here.rotate_left(chosen.unwrap_or(0));
        for (index, (_, comment)) in here {
            let focus = if Some(index) == content.chosen {
                CommentFocus::Chosen
            } else {
                CommentFocus::Other
            };
            rows.extend(comment_rows(comment, place, focus, width));
        }
        if place.line == 0 && place != self.top {
            rows.insert(0, Row::default());
        }
        rows
    }
}
