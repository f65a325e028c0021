//! Names the tabs, and shortens the names so that they can still be told apart.

use std::collections::HashMap;

use ratatui::text::Span;
use unicode_segmentation::UnicodeSegmentation;

use crate::model::{Project, Summary};
use crate::tui::render::{fit, width};

const MAX_PLACE_WIDTH: usize = 28;
/// The smallest width at which a tab's name shows two parts: the folder and the title, or the project and the branch.
const MIN_WIDTH_FOR_BOTH: usize = 16;
const SEPARATOR: &str = " · ";

/// A tab's name, in the form `project@branch · title`. Only a worktree has a branch, and only a tab that shares its
/// folder with another tab has a title.
pub struct TabName {
    project: NamePart,
    branch: Option<NamePart>,
    title: Option<NamePart>,
}

struct NamePart {
    text: String,
    /// The length in bytes of the longest prefix that `text` shares with another tab's text. Identical texts are
    /// ignored.
    shared: usize,
    /// True if no tab in another folder has the same text.
    is_unique: bool,
}

/// Returns the name of each tab.
pub fn tab_names(tabs: &[Summary]) -> Vec<TabName> {
    let mut projects = Vec::new();
    let mut branches = Vec::new();
    for (tab, place) in tabs.iter().zip(project_names(tabs)) {
        let branch = tab.branch.as_ref().filter(|_| tab.worktree_of.is_some());
        let project = branch.and_then(|branch| place.strip_suffix(&format!("@{branch}")));
        projects.push(Some(project.unwrap_or(&place).to_owned()));
        branches.push(project.and(branch).cloned());
    }
    let titles: Vec<_> = tabs.iter().map(|tab| tab.distinguishing_title(tabs)).collect();
    let name = |index| {
        Some(TabName {
            project: NamePart::among(&projects, index, tabs)?,
            branch: NamePart::among(&branches, index, tabs),
            title: NamePart::among(&titles, index, tabs),
        })
    };
    (0..tabs.len()).filter_map(name).collect()
}

impl TabName {
    pub fn whole_place(&self) -> String {
        self.place(usize::MAX)
    }

    /// Shortens the name to `room` cells. The project is shortened first, because the branch and the title are what
    /// distinguishes the tabs of one project.
    pub fn cut_to(&self, room: usize) -> String {
        let Some(title) = &self.title else {
            return self.place(room.min(MAX_PLACE_WIDTH));
        };
        if room < MIN_WIDTH_FOR_BOTH && title.is_unique {
            return title.cut_to(room);
        }
        let spare = room.saturating_sub(width(&title.text) + width(SEPARATOR));
        let place = self.place(spare.max(room / 3).clamp(3, MAX_PLACE_WIDTH));
        let title = title.cut_to(room.saturating_sub(width(&place) + width(SEPARATOR)));
        format!("{place}{SEPARATOR}{title}")
    }

    /// Returns the project or `project@branch`, shortened to `room` cells.
    pub fn place(&self, room: usize) -> String {
        let Some(branch) = &self.branch else {
            return self.project.cut_to(room);
        };
        let spare = room.saturating_sub(width(&branch.text) + 1);
        let needs_project = spare >= width(&self.project.text) || room >= MIN_WIDTH_FOR_BOTH || !branch.is_unique;
        let project = if needs_project {
            self.project.cut_to(spare.max(room / 3).max(3))
        } else {
            String::new()
        };
        format!("{project}@{}", branch.cut_to(room.saturating_sub(width(&project) + 1)))
    }
}

impl NamePart {
    /// Compares the text of the tab at `index` with the texts of all `tabs`. Returns `None` if that tab has no text.
    fn among(texts: &[Option<String>], index: usize, tabs: &[Summary]) -> Option<Self> {
        let mut part = Self {
            text: texts[index].clone()?,
            shared: 0,
            is_unique: true,
        };
        for (other, tab) in texts.iter().zip(tabs) {
            let Some(other) = other else { continue };
            if *other == part.text {
                part.is_unique &= tab.project.id == tabs[index].project.id;
            } else {
                let same = part.text.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
                part.shared = part.shared.max(part.text.floor_char_boundary(same));
            }
        }
        Some(part)
    }

    /// Shortens the text to `room` cells. If the end of the text is what differs from another tab, this keeps that end,
    /// and leaves out the middle.
    fn cut_to(&self, room: usize) -> String {
        let shared = &self.text[..self.shared];
        let shows_difference = width(shared) + 2 < room;
        if width(&self.text) <= room || shows_difference || self.shared == self.text.len() {
            return cut(&self.text, room);
        }
        // Start at the beginning of the word that differs, if the first differing character then still fits.
        let word_start = shared.trim_end_matches(char::is_alphanumeric).len();
        let start = if width(&shared[word_start..]) + 3 < room {
            word_start
        } else {
            let graphemes = self.text.grapheme_indices(true).map(|(start, _)| start);
            graphemes
                .take_while(|start| *start <= self.shared)
                .last()
                .unwrap_or_default()
        };
        if start == 0 {
            return cut(&self.text, room);
        }
        let tail = cut(&self.text[start..], room.saturating_sub(1));
        let head = cut(
            &format!("{}……", &self.text[..start]),
            (room - width(&tail)).min(width(&self.text[..start]) + 1),
        );
        head + &tail
    }
}

fn cut(text: &str, room: usize) -> String {
    fit(&[Span::raw(text)], room).to_string()
}

/// Returns the name of each tab's project or worktree. If two folders have the same name, each name also includes the
/// nearest parent folder that differs.
fn project_names(tabs: &[Summary]) -> Vec<String> {
    let names: Vec<_> = tabs.iter().map(Summary::place_name).collect();
    let mut by_name: HashMap<&str, Vec<&Project>> = HashMap::new();
    for (tab, name) in tabs.iter().zip(&names) {
        by_name.entry(name).or_default().push(&tab.project);
    }
    tabs.iter()
        .zip(&names)
        .map(|(tab, name)| distinct_name(&tab.project, name, &by_name[name.as_str()]))
        .collect()
}

fn distinct_name(project: &Project, name: &str, same_name: &[&Project]) -> String {
    let namesakes: Vec<_> = same_name.iter().filter(|other| other.id != project.id).collect();
    if namesakes.is_empty() {
        return name.to_owned();
    }
    for (up, folder) in project.shown.rsplit('/').enumerate().skip(1) {
        if namesakes
            .iter()
            .all(|other| other.shown.rsplit('/').nth(up) != Some(folder))
        {
            return match (project.host(), name.split_once(':')) {
                (Some(host), Some((_, name))) => format!("{host}:{folder}/{name}"),
                _ => format!("{folder}/{name}"),
            };
        }
    }
    project.shown.clone()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::model::ConversationState::Idle;

    fn tab(id: i64, project: &str, branch: Option<&str>, title: &str) -> Summary {
        Summary {
            worktree_of: branch.map(|_| project.to_owned()),
            branch: branch.map(str::to_owned),
            title: Some(title.to_owned()),
            ..Summary::sample(id, &format!("/a/{project}{}", branch.unwrap_or_default()), Idle)
        }
    }

    fn cut_all(tabs: &[Summary], room: usize) -> Vec<String> {
        tab_names(tabs).iter().map(|name| name.cut_to(room)).collect()
    }

    #[test]
    fn a_worktree_keeps_the_part_of_its_branch_that_differs() {
        let tabs = [
            tab(1, "storefront", None, ""),
            tab(2, "storefront", Some("fix/login-form"), ""),
            tab(3, "storefront", Some("fix/login-test"), ""),
        ];
        assert_eq!(
            cut_all(&tabs, 28),
            ["storefront", "storefront@fix/login-form", "storefront@fix/login-test"]
        );
        assert_eq!(cut_all(&tabs, 8), ["storefr…", "@fi…form", "@fi…test"]);
    }

    #[test]
    fn similar_names_differ_and_fit_at_every_width() {
        let sets = [
            vec![
                tab(1, "company-billing-api", None, ""),
                tab(2, "company-billing-web", None, ""),
            ],
            vec![
                tab(1, "shop", Some("ticket12345678901"), ""),
                tab(2, "shop", Some("ticket12345678902"), ""),
            ],
            vec![
                tab(1, "shop", Some("fix-the-login"), ""),
                tab(2, "shop", Some("fix-the-login-again"), ""),
            ],
            vec![
                tab(1, "api", Some("upgrade-node"), ""),
                tab(2, "web", Some("upgrade-node"), ""),
            ],
            vec![
                tab(1, "api", None, "fix the failing test in auth"),
                tab(2, "api", None, "fix the failing test in cart"),
            ],
            vec![
                tab(1, "api", None, "ログイン画面の修正をする"),
                tab(2, "api", None, "ログイン画面の修正を戻す"),
            ],
            vec![
                tab(1, "api", None, "untitled"),
                tab(2, "api", None, "a"),
                tab(3, "web", None, "untitled"),
                tab(4, "web", None, "b"),
            ],
        ];
        for tabs in sets {
            for room in 8..=48 {
                let names = cut_all(&tabs, room);
                assert_eq!(names.iter().collect::<HashSet<_>>().len(), tabs.len(), "{names:?}");
                assert!(names.iter().all(|name| width(name) <= room), "{names:?} in {room}");
            }
        }
    }
}
