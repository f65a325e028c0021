//! Decides whether a message from the user is a prompt, or an answer to an open question from the agent.

use std::sync::Arc;

use crate::model::{Meaning, Question, QuestionId, QuestionKind};

#[derive(Debug, PartialEq)]
pub enum Reading {
    Prompt,
    Answer(QuestionId),
    /// Nothing is sent to the agent, and the user gets this advice instead.
    Advice(String),
}

/// The question that a message replies to.
#[derive(Clone, Copy, PartialEq)]
pub enum RepliedTo {
    Nothing,
    Question(QuestionId),
    /// The message replies to this question, but is not allowed to select an option. Either the user has not yet
    /// pressed Show to see the question, or the reply is a voice note, which may have been transcribed wrongly.
    QuestionWithoutOptions(QuestionId),
}

/// Decides whether `text` is a prompt or an answer to one of the `open` questions.
pub fn read(text: &str, open: &[Arc<Question>], replied_to: RepliedTo) -> Reading {
    let question = match replied_to {
        RepliedTo::Question(id) | RepliedTo::QuestionWithoutOptions(id) => {
            open.iter().find(|question| question.id == id)
        }
        RepliedTo::Nothing => open.first(),
    };
    let is_reply = replied_to != RepliedTo::Nothing;
    let Some(question) = question else {
        if is_reply {
            return Reading::Advice("That question is no longer open, so nothing was sent.".to_owned());
        }
        return Reading::Prompt;
    };
    let needs_consent = matches!(question.kind, QuestionKind::Approval | QuestionKind::Trust);
    match question.interpret(text) {
        Meaning::Refusal | Meaning::Words if is_reply => Reading::Answer(question.id),
        Meaning::Prompt | Meaning::Refusal | Meaning::Words => Reading::Prompt,
        Meaning::AllowOrRefuse if !is_reply => Reading::Prompt,
        Meaning::Pick(_) | Meaning::AllowOrRefuse if replied_to == RepliedTo::Question(question.id) => {
            Reading::Answer(question.id)
        }
        Meaning::Unclear if is_reply => Reading::Advice(question.ask_for_number()),
        Meaning::Unclear if !needs_consent => Reading::Prompt,
        // A message that is not a reply may have been written before the question arrived, so it must not approve
        // anything.
        Meaning::Pick(_) | Meaning::AllowOrRefuse | Meaning::AllowWithWords | Meaning::Unclear => Reading::Advice(
            "Nothing was sent. To answer, press a button under the question, or reply to it.".to_owned(),
        ),
    }
}

/// Says what `text` would do if the user chose to use it as the answer to `question`.
pub fn describe_effect(text: &str, question: &Question) -> String {
    match question.interpret(text) {
        Meaning::Pick(index) if let Some(option) = question.options.get(index) => {
            format!(" As the answer, it chooses \"{}\".", option.label)
        }
        Meaning::Refusal => " As the answer, it says no, and the agent gets your words.".to_owned(),
        _ => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{OptionKind, QuestionOption};

    #[test]
    fn only_a_reply_to_an_approval_that_is_shown_and_open_allows_it() {
        let id = QuestionId(1);
        let options = vec![QuestionOption {
            label: "Allow".to_owned(),
            kind: OptionKind::AllowOnce,
        }];
        let open = [Arc::new(Question {
            id,
            kind: QuestionKind::Approval,
            title: String::new(),
            subject: None,
            call: None,
            options,
        })];
        assert_eq!(read("1", &open, RepliedTo::Question(id)), Reading::Answer(id));
        for replied_to in [
            RepliedTo::Nothing,
            RepliedTo::QuestionWithoutOptions(id),
            RepliedTo::Question(QuestionId(12)),
        ] {
            assert!(matches!(read("1", &open, replied_to), Reading::Advice(_)));
            assert!(matches!(read("yes", &open, replied_to), Reading::Advice(_)));
            assert_ne!(read("yes, and commit", &open, replied_to), Reading::Answer(id));
        }
        assert_eq!(
            read("ok, now run the tests", &open, RepliedTo::Nothing),
            Reading::Prompt
        );
        assert_eq!(read("run the tests", &open, RepliedTo::Nothing), Reading::Prompt);
        assert_eq!(read("1", &[], RepliedTo::Nothing), Reading::Prompt);
    }
}
