//! The actions that keys can trigger, their default keys, and the `[keys]` settings.

use std::collections::BTreeMap;

use crossterm::event::KeyEvent;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::key::Key;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum KeyAction {
    Picker,
    Overview,
    NewConversation,
    NextTab,
    Tab(u8),
    Send,
    Steer,
    Newline,
    Cancel,
    Clear,
    Quit,
    ScrollUp,
    ScrollDown,
    Top,
    End,
    PreviousPrompt,
    NextPrompt,
    Focus,
    Details,
    Recall,
    Editor,
    Copy,
    CopyCode,
    PasteImage,
    NextMode,
    Model,
    Suspend,
    Dismiss,
    Help,
}

pub struct Binding {
    pub action: KeyAction,
    pub name: &'static str,
    pub defaults: &'static [&'static str],
    pub does: &'static str,
}

const fn bind(action: KeyAction, name: &'static str, defaults: &'static [&'static str], does: &'static str) -> Binding {
    Binding {
        action,
        name,
        defaults,
        does,
    }
}

#[rustfmt::skip]
pub const BINDINGS: &[Binding] = &[
    bind(KeyAction::Picker, "picker", &["ctrl-p"], "find a project"),
    bind(KeyAction::Overview, "overview", &["ctrl-l"], "show an overview of all conversations"),
    bind(KeyAction::NewConversation, "new", &["alt-n"], "open another conversation in this folder"),
    bind(KeyAction::NextTab, "next_tab", &["ctrl-n"], "go to the next tab; tabs that need you come first"),
    bind(KeyAction::Send, "send", &["enter"], "send the prompt, or queue it if the agent is working"),
    bind(KeyAction::Steer, "steer", &["ctrl-s"], "send the draft now, during a turn; with no draft, send the queue"),
    bind(KeyAction::Newline, "newline", &["shift-enter", "alt-enter", "ctrl-j"], "start a new line"),
    bind(KeyAction::Cancel, "cancel", &["esc"], "close a window or stop the work; if idle, press twice to rewind"),
    bind(KeyAction::Clear, "clear", &["ctrl-c"], "clear the draft, or else stop the turn; if idle, press twice to quit"),
    bind(KeyAction::Quit, "quit", &["ctrl-d"], "quit if the draft is empty; a running turn goes on"),
    bind(KeyAction::ScrollUp, "scroll_up", &["pageup"], "scroll up"),
    bind(KeyAction::ScrollDown, "scroll_down", &["pagedown"], "scroll down"),
    bind(KeyAction::Top, "top", &["ctrl-home", "alt-home"], "go to the top"),
    bind(KeyAction::End, "end", &["ctrl-end", "alt-end"], "go to the end"),
    bind(KeyAction::PreviousPrompt, "previous_prompt", &["alt-up", "ctrl-up"], "go to the previous prompt"),
    bind(KeyAction::NextPrompt, "next_prompt", &["alt-down", "ctrl-down"], "go to the next prompt"),
    bind(KeyAction::Focus, "focus", &["tab"], "complete a word, or move between the draft and an approval"),
    bind(KeyAction::Details, "details", &["ctrl-o"], "show or hide details"),
    bind(KeyAction::Recall, "recall", &["ctrl-r"], "recall an earlier prompt"),
    bind(KeyAction::Editor, "editor", &["ctrl-g"], "edit the draft in $VISUAL or $EDITOR"),
    bind(KeyAction::Copy, "copy", &["ctrl-y"], "copy the last answer"),
    bind(KeyAction::CopyCode, "copy_code", &["alt-c"], "copy a code block"),
    bind(KeyAction::PasteImage, "paste_image", &["ctrl-v"], "attach the clipboard's image"),
    bind(KeyAction::NextMode, "next_mode", &["shift-tab"], "switch to the agent's next mode"),
    bind(KeyAction::Model, "model", &["alt-p"], "choose the agent's model"),
    bind(KeyAction::Suspend, "suspend", &["ctrl-z"], "suspend Friday and return to the shell"),
    bind(KeyAction::Dismiss, "dismiss", &["ctrl-x"], "drop shell output; in a list, close a tab or forget a project"),
    bind(KeyAction::Help, "help", &["f1"], "show the help"),
    bind(KeyAction::Tab(1), "tab_1", &["alt-1"], "tab 1"),
    bind(KeyAction::Tab(2), "tab_2", &["alt-2"], "tab 2"),
    bind(KeyAction::Tab(3), "tab_3", &["alt-3"], "tab 3"),
    bind(KeyAction::Tab(4), "tab_4", &["alt-4"], "tab 4"),
    bind(KeyAction::Tab(5), "tab_5", &["alt-5"], "tab 5"),
    bind(KeyAction::Tab(6), "tab_6", &["alt-6"], "tab 6"),
    bind(KeyAction::Tab(7), "tab_7", &["alt-7"], "tab 7"),
    bind(KeyAction::Tab(8), "tab_8", &["alt-8"], "tab 8"),
    bind(KeyAction::Tab(9), "tab_9", &["alt-9"], "tab 9"),
];

#[derive(Clone, Debug)]
pub struct Keymap(BTreeMap<KeyAction, Vec<Key>>);

impl Default for Keymap {
    fn default() -> Self {
        let keys = |binding: &Binding| binding.defaults.iter().flat_map(|key| Key::parse(key)).collect();
        Self(BINDINGS.iter().map(|binding| (binding.action, keys(binding))).collect())
    }
}

impl Keymap {
    pub fn action(&self, event: KeyEvent) -> Option<KeyAction> {
        let pressed = Key::new(event.code, event.modifiers);
        self.0
            .iter()
            .find(|(_, keys)| keys.contains(&pressed))
            .map(|(action, _)| *action)
    }

    /// Returns the names of all keys that are bound to `action`, as the help screen shows them.
    pub fn labels(&self, action: KeyAction) -> Vec<String> {
        self.0.get(&action).into_iter().flatten().map(Key::label).collect()
    }

    /// Returns the name of the first key that is bound to `action`, for use in a hint.
    pub fn label(&self, action: KeyAction) -> String {
        self.labels(action)
            .into_iter()
            .next()
            .unwrap_or_else(|| "(unbound)".to_owned())
    }

    fn conflict(&self) -> Option<String> {
        let mut taken: Vec<(&Key, &str)> = Vec::new();
        for Binding { action, name, .. } in BINDINGS {
            for key in &self.0[action] {
                if let Some((_, other)) = taken.iter().find(|(used, by)| *used == key && by != name) {
                    let key = key.label();
                    return Some(format!(
                        "{key} is bound to both `{other}` and `{name}`. Choose a different key for one of them."
                    ));
                }
                taken.push((key, name));
            }
        }
        None
    }
}

impl<'de> Deserialize<'de> for KeyAction {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let name = String::deserialize(input)?;
        let binding = BINDINGS.iter().find(|binding| binding.name == name);
        binding.map(|binding| binding.action).ok_or_else(|| {
            let known: Vec<_> = BINDINGS.iter().map(|binding| binding.name).collect();
            D::Error::custom(format!("unknown action `{name}`, expected one of {}", known.join(", ")))
        })
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a key such as \"ctrl-p\", or a list of keys")]
enum Written {
    One(String),
    Several(Vec<String>),
}

#[derive(Deserialize)]
#[serde(try_from = "Written")]
struct Keys(Vec<Key>);

impl TryFrom<Written> for Keys {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let keys = match written {
            Written::One(key) => vec![key],
            Written::Several(keys) => keys,
        };
        keys.iter()
            .map(|key| Key::parse(key))
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

impl<'de> Deserialize<'de> for Keymap {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let mut keymap = Self::default();
        let rebound = BTreeMap::<KeyAction, Keys>::deserialize(input)?;
        // A key that the user binds is removed from the default bindings. So a default binding that a later version
        // adds can never conflict with the user's settings.
        for defaults in keymap.0.values_mut() {
            defaults.retain(|key| rebound.values().all(|keys| !keys.0.contains(key)));
        }
        keymap
            .0
            .extend(rebound.into_iter().map(|(action, keys)| (action, keys.0)));
        match keymap.conflict() {
            Some(conflict) => Err(D::Error::custom(conflict)),
            None => Ok(keymap),
        }
    }
}

#[cfg(test)]
mod tests {
    use crossterm::event::{KeyCode, KeyModifiers};

    use super::*;

    #[test]
    fn every_default_key_parses_and_none_is_shared() {
        let keymap = Keymap::default();
        for binding in BINDINGS {
            assert_eq!(keymap.labels(binding.action).len(), binding.defaults.len());
        }
        assert_eq!(keymap.conflict(), None);
    }

    #[test]
    fn rebinding_replaces_the_default() {
        let keymap: Keymap = toml::from_str("picker = 'Ctrl+T'").unwrap();
        let ctrl = |c| KeyEvent::new(KeyCode::Char(c), KeyModifiers::CONTROL);
        assert_eq!(keymap.action(ctrl('t')), Some(KeyAction::Picker));
        assert_eq!(keymap.action(ctrl('p')), None);
    }

    #[test]
    fn a_bound_key_beats_a_default_and_leaves_the_actions_other_keys() {
        let keymap: Keymap = toml::from_str("picker = ['ctrl-l', 'ctrl-j']").unwrap();
        assert_eq!(
            keymap.action(KeyEvent::new(KeyCode::Char('l'), KeyModifiers::CONTROL)),
            Some(KeyAction::Picker)
        );
        assert_eq!(keymap.label(KeyAction::Overview), "(unbound)");
        assert_eq!(keymap.labels(KeyAction::Newline), ["Shift+Enter", "Alt+Enter"]);
    }

    #[test]
    fn bad_bindings_are_named() {
        for (line, cause) in [
            (
                "picker = 'ctrl-n'\nnext_tab = 'ctrl-n'",
                "Ctrl+N is bound to both `picker` and `next_tab`",
            ),
            ("picker = 'p'", "needed for typing"),
            ("picker = 'hyper-x'", "is not a key"),
            ("pikcer = 'ctrl-t'", "unknown action `pikcer`"),
        ] {
            let error = toml::from_str::<Keymap>(line).unwrap_err();
            assert!(error.message().contains(cause), "{error}");
        }
    }
}
