//! Questions that only the user may answer, and the rules for interpreting a typed answer.

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::ids::{PromptId, QuestionId, Seq};
use super::tool::ToolCall;
use crate::util::text::{digit_value, excerpt, head_and_tail};

/// The words that may express agreement. Only "y" and "yes" are clear enough to allow a tool call.
const YES: [&str; 9] = ["y", "yes", "ok", "okay", "k", "yep", "yeah", "sure", "allow"];
const NO: [&str; 3] = ["n", "no", "nope"];
/// The words, besides those in [`NO`], that often start a refusal. "don" is the start of "don't".
const OBJECTIONS: [&str; 8] = ["don", "dont", "not", "never", "stop", "wait", "cancel", "instead"];

/// The transcript's text for a question that was rejected because no person could answer it.
pub const NOBODY_ANSWERED: &str = "Rejected, since nobody was there to answer";

/// Returns the text of the transcript entry that records the outcome of a question.
pub fn decision_text(title: &str, verdict: &str) -> String {
    format!("{title} → {verdict}")
}

/// Returns the question's title, if `decision` says that the question was rejected because no user could answer.
pub fn unanswered_title(decision: &str) -> Option<&str> {
    decision.strip_suffix(&decision_text("", NOBODY_ANSWERED))
}

/// A question for the user. Several front ends can show the question at once, and only the first answer is used.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub id: QuestionId,
    pub kind: QuestionKind,
    pub title: String,
    /// The complete tool call that the user is asked to approve.
    pub subject: Option<ToolCall>,
    /// The number of the transcript entry for that tool call.
    pub call: Option<Seq>,
    pub options: Vec<QuestionOption>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum QuestionKind {
    Approval,
    Trust,
    /// Friday asks what to do at a usage limit.
    Limit,
    Choice,
    ChoiceOrWords,
    /// A question that takes free text. The only option is to skip the question, so a typed number is treated as text,
    /// not as the number of an option.
    Words,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QuestionOption {
    pub label: String,
    pub kind: OptionKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum OptionKind {
    AllowOnce,
    AllowAlways,
    Reject,
    RejectAlways,
    Other,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Response {
    Option(usize),
    /// A typed answer. If the answer rejects an approval request, its text also becomes a prompt with the given id.
    Text {
        id: PromptId,
        text: String,
    },
    /// Allows or refuses an approval request. The text also becomes a prompt with the given id.
    WithWords {
        verdict: Verdict,
        id: PromptId,
        text: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    AllowOnce,
    Refuse,
}

/// The follow-up question that Friday asks when a typed answer is [`Meaning::AllowOrRefuse`].
pub struct VerdictQuestion {
    pub title: &'static str,
    pub text: String,
    pub verdicts: [Verdict; 2],
}

/// The meaning of a text that the user typed while a question was open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Pick(usize),
    /// The text itself is the answer.
    Words,
    /// The text rejects the approval, and tells the agent what to do instead.
    Refusal,
    /// The text starts with a word such as "yes", and then says more. It could be "yes, and run the tests too" or "yes,
    /// but not that file". So Friday asks whether to allow or to refuse the call, and sends the text with that answer.
    AllowOrRefuse,
    /// The tool call is allowed once, and the text goes to the agent. See [`Question::interpret_after_allow`].
    AllowWithWords,
    /// The text is an ordinary prompt, which waits until the question is answered.
    Prompt,
    /// The text does not clearly pick an option. It might mean yes, but Friday never guesses that the user agrees.
    Unclear,
}

impl Verdict {
    pub fn label(self) -> &'static str {
        match self {
            Self::AllowOnce => "Allow once, with these words",
            Self::Refuse => "Refuse, with these words",
        }
    }
}

impl Question {
    pub fn option(&self, kind: OptionKind) -> Option<usize> {
        self.options.iter().position(|option| option.kind == kind)
    }

    /// Returns the Markdown of the plan that the user is asked to approve, or `None` if this is another question.
    pub fn plan(&self) -> Option<&str> {
        self.subject.as_ref()?.plan()
    }

    /// Returns the option that also allows later edits, or `None` if this question is not about an edit.
    pub fn option_for_all_edits(&self) -> Option<usize> {
        let is_edit = self.subject.as_ref().is_some_and(|tool| tool.verb.changes_files());
        self.option(OptionKind::AllowAlways).filter(|_| is_edit)
    }

    /// Returns the option that may be selected by default. An agent marks a request as risky by listing the refusal
    /// first. In that case there is no default, and the user must select an option.
    pub fn default_option(&self) -> Option<usize> {
        match self.kind {
            QuestionKind::Approval if self.is_refusal(0) => None,
            QuestionKind::Approval => self.option(OptionKind::AllowOnce),
            // An accidental Enter must not use up the account's next allowance, or send text to another agent.
            QuestionKind::Limit => None,
            _ => Some(0),
        }
    }

    fn is_refusal(&self, option: usize) -> bool {
        let kind = self.options.get(option).map(|option| option.kind);
        matches!(kind, Some(OptionKind::Reject | OptionKind::RejectAlways))
    }

    /// Returns true if `option` allows a tool call or trusts a folder.
    pub fn grants(&self, option: usize) -> bool {
        matches!(self.kind, QuestionKind::Approval | QuestionKind::Trust) && !self.is_refusal(option)
    }

    pub fn ask_for_verdict(&self, words: &str) -> VerdictQuestion {
        VerdictQuestion {
            title: "Allow or refuse?",
            text: format!(
                "{}\nWhichever you choose, the agent also gets your message:\n{}",
                excerpt(&self.title, 200),
                head_and_tail(words.trim(), 500)
            ),
            verdicts: [Verdict::AllowOnce, Verdict::Refuse],
        }
    }

    pub fn meaning_of(&self, response: &Response) -> Meaning {
        match response {
            Response::Option(option) => Meaning::Pick(*option),
            Response::Text { text, .. } => self.interpret(text),
            Response::WithWords { .. } if self.kind != QuestionKind::Approval => Meaning::Unclear,
            Response::WithWords {
                verdict: Verdict::AllowOnce,
                ..
            } => self.allow_once(),
            Response::WithWords {
                verdict: Verdict::Refuse,
                ..
            } => Meaning::Refusal,
        }
    }

    fn allow_once(&self) -> Meaning {
        self.option(OptionKind::AllowOnce)
            .map_or(Meaning::Unclear, Meaning::Pick)
    }

    pub fn interpret(&self, text: &str) -> Meaning {
        let word = normalize(text);
        let number = number(&word);
        let named = self.options.iter().position(|option| is_named(option, &word));
        let refusal = self
            .option(OptionKind::Reject)
            .filter(|index| NO.contains(&word.as_str()) || named == Some(*index));
        match (self.kind, number) {
            (QuestionKind::Words, _) => Meaning::Words,
            (_, Some(number)) if (1..=self.options.len()).contains(&number) => Meaning::Pick(number - 1),
            (QuestionKind::ChoiceOrWords, _) => Meaning::Words,
            (QuestionKind::Choice, _) => named.map_or(Meaning::Unclear, Meaning::Pick),
            (QuestionKind::Limit, _) if let Some(index) = named => Meaning::Pick(index),
            _ if let Some(index) = refusal => Meaning::Pick(index),
            (QuestionKind::Approval, _) if is_plain_yes(text) => self.allow_once(),
            _ if number.is_some() || named.is_some() || word.is_empty() || YES.contains(&word.as_str()) => {
                Meaning::Unclear
            }
            (QuestionKind::Approval, _) if starts_with_yes(&word) => match self.option(OptionKind::AllowOnce) {
                Some(_) => Meaning::AllowOrRefuse,
                None => Meaning::Unclear,
            },
            (QuestionKind::Approval, _) => Meaning::Refusal,
            (QuestionKind::Trust | QuestionKind::Limit, _) => Meaning::Prompt,
        }
    }

    /// Interprets the message that the user typed after choosing to allow a call with a message. If the message sounds
    /// like a refusal, the user may have chosen the wrong option, so Friday asks again.
    pub fn interpret_after_allow(&self, text: &str) -> Meaning {
        match self.interpret(text) {
            Meaning::Refusal if starts_with_objection(&normalize(text)) => Meaning::AllowOrRefuse,
            Meaning::Refusal | Meaning::AllowOrRefuse => Meaning::AllowWithWords,
            meaning => meaning,
        }
    }

    /// Returns the message that asks for an option's number. It is shown when a typed answer is [`Meaning::Unclear`].
    pub fn ask_for_number(&self) -> String {
        format!(
            "Nothing was sent. Answer with an option's number, 1 to {}.",
            self.options.len()
        )
    }
}

/// Prepares an answer for comparison. This normalizes its Unicode, makes it lower case and trims its punctuation.
fn normalize(text: &str) -> String {
    let text = text.trim();
    let start: String = text[..text.floor_char_boundary(400)].nfkc().collect();
    start
        .trim_matches(|c: char| !c.is_alphanumeric() && c != '-')
        .to_lowercase()
}

/// Returns true if the whole text is "y" or "yes". This is stricter than [`normalize`], because text such as "y?" or
/// "yes 👎" is not a clear agreement.
fn is_plain_yes(text: &str) -> bool {
    let word = text.trim().trim_end_matches(['.', '!', '。', '！']);
    let letters = || word.nfkc().map(|c| c.to_ascii_lowercase());
    letters().eq("y".chars()) || letters().eq("yes".chars())
}

fn starts_with_yes(normalized: &str) -> bool {
    let first = normalized.split(|c: char| !c.is_ascii_alphanumeric()).next();
    first.is_some_and(|word| YES.contains(&word))
}

fn starts_with_objection(normalized: &str) -> bool {
    let mut first_two = normalized.split(|c: char| !c.is_ascii_alphanumeric()).take(2);
    first_two.any(|word| NO.contains(&word) || OBJECTIONS.contains(&word))
}

fn number(word: &str) -> Option<usize> {
    let add_digit = |number: usize, c| Some(number.saturating_mul(10).saturating_add(digit_value(c)?));
    if word.is_empty() {
        None
    } else {
        word.chars().try_fold(0, add_digit)
    }
}

fn is_named(option: &QuestionOption, word: &str) -> bool {
    let name = normalize(option.label.split(" — ").next().unwrap_or_default());
    name == word || matches!((name.as_str(), word), ("yes", "y") | ("no", "n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn question(kind: QuestionKind) -> Question {
        let option = |label: &str, kind| QuestionOption {
            label: label.to_owned(),
            kind,
        };
        let options = vec![
            option("Allow once", OptionKind::AllowOnce),
            option("Reject", OptionKind::Reject),
        ];
        Question {
            id: QuestionId(1),
            kind,
            title: String::new(),
            subject: None,
            call: None,
            options,
        }
    }

    #[test]
    fn at_an_approval_only_a_number_or_a_plain_yes_allows() {
        let approval = question(QuestionKind::Approval);
        for (meaning, texts) in [
            (
                Meaning::Pick(0),
                &["1", " 1. ", "１", "١", "๑", "y", "Y", " Yes. ", "ｙｅｓ！"][..],
            ),
            (Meaning::Pick(1), &["2", "no", "N", "No!", "ｎｏ。", "reject", "२"]),
            (
                Meaning::Unclear,
                &[
                    "y?",
                    "yes 👎",
                    "OK",
                    "7",
                    "0",
                    "12",
                    "allow once",
                    "👍",
                    &"9".repeat(40),
                ],
            ),
            (
                Meaning::AllowOrRefuse,
                &[
                    "yes but not the tests",
                    "OK, and then commit",
                    "Okay go on",
                    "yes\nbut",
                    "ok但是",
                ],
            ),
            (
                Meaning::Refusal,
                &[
                    "no, keep it",
                    "yesterday's version was better",
                    "oklch is the wrong format",
                    "1 more thing",
                    "нет",
                    "不要",
                    "-1",
                    "1.5",
                ],
            ),
        ] {
            for text in texts {
                assert_eq!(approval.interpret(text), meaning, "{text}");
            }
        }
    }

    #[test]
    fn words_that_sound_like_a_refusal_never_allow_at_once() {
        let approval = question(QuestionKind::Approval);
        for (text, meaning) in [
            ("and run the tests", Meaning::AllowWithWords),
            ("yes, quietly", Meaning::AllowWithWords),
            ("no, keep it", Meaning::AllowOrRefuse),
            ("Don't touch it", Meaning::AllowOrRefuse),
            ("do not touch it", Meaning::AllowOrRefuse),
            ("no", Meaning::Pick(1)),
        ] {
            assert_eq!(approval.interpret_after_allow(text), meaning, "{text}");
        }
    }

    #[test]
    fn yes_never_picks_an_option_that_allows_more_than_once() {
        let mut approval = question(QuestionKind::Approval);
        approval.options[0] = QuestionOption {
            label: "Yes".to_owned(),
            kind: OptionKind::AllowAlways,
        };
        assert_eq!(approval.interpret("yes"), Meaning::Unclear);
        assert_eq!(approval.interpret("yes, go on"), Meaning::Unclear);
    }

    #[test]
    fn other_questions_take_numbers_and_words_in_their_own_way() {
        for (kind, text, meaning) in [
            (QuestionKind::Trust, "no", Meaning::Pick(1)),
            (QuestionKind::Trust, "yes", Meaning::Unclear),
            (QuestionKind::Trust, "run the tests", Meaning::Prompt),
            (QuestionKind::Choice, "Allow once", Meaning::Pick(0)),
            (QuestionKind::Choice, "teal", Meaning::Unclear),
            (QuestionKind::ChoiceOrWords, "2", Meaning::Pick(1)),
            (QuestionKind::ChoiceOrWords, "7", Meaning::Words),
            (QuestionKind::Words, "1", Meaning::Words),
        ] {
            assert_eq!(question(kind).interpret(text), meaning, "{kind:?} {text}");
        }
    }
}
