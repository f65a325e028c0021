//! An agent's form, asked one field at a time so that every front end needs only a list of options.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde_json::Value;

use crate::model::{
    Answer, FieldKind, FormField, OptionKind, Question, QuestionId, QuestionKind, QuestionOption, Response,
};

pub const NOT_OPEN: &str = "That question is no longer open.";

#[derive(Debug)]
pub struct Form {
    message: String,
    /// The fields that have no answer yet. The user is being asked for the first of these fields.
    fields: VecDeque<FormField>,
    ticked: BTreeSet<usize>,
    values: BTreeMap<String, Value>,
}

pub enum FormProgress {
    /// The user ticked or unticked an option. The question stays open.
    Ticked,
    /// The user has answered the field. The string describes the answer for the transcript. After the last field, the
    /// `Answer` for the whole form is included.
    Settled(String, Option<Answer>),
}

impl Form {
    pub fn new(message: String, fields: Vec<FormField>) -> Self {
        Self {
            message,
            fields: fields.into(),
            ticked: BTreeSet::new(),
            values: BTreeMap::new(),
        }
    }

    pub fn question(&self, id: QuestionId) -> Question {
        let option = |label: String| QuestionOption {
            label,
            kind: OptionKind::Other,
        };
        let field = self.fields.front();
        let mut options: Vec<_> = match field.map(|field| &field.kind) {
            None => vec![option("Continue".to_owned())],
            Some(FieldKind::One(options)) => options.iter().map(|(label, _)| option(label.clone())).collect(),
            Some(FieldKind::Many(options)) => {
                let tick = |index| if self.ticked.contains(&index) { 'x' } else { ' ' };
                let boxes = options
                    .iter()
                    .enumerate()
                    .map(|(index, (label, _))| format!("[{}] {label}", tick(index)));
                boxes.chain(["Done".to_owned()]).map(option).collect()
            }
            Some(FieldKind::Text | FieldKind::Integer | FieldKind::Number) => Vec::new(),
        };
        let kind = match field {
            _ if options.is_empty() => QuestionKind::Words,
            Some(FormField { own_words: Some(_), .. }) => QuestionKind::ChoiceOrWords,
            _ => QuestionKind::Choice,
        };
        let can_skip = field.is_some_and(|field| !field.is_required);
        options.push(QuestionOption {
            label: if can_skip { "Skip" } else { "Decline" }.to_owned(),
            kind: OptionKind::Reject,
        });
        let label = field
            .map(|field| field.label.as_str())
            .filter(|label| !label.is_empty());
        let title = label.map_or_else(|| self.message.clone(), |label| format!("{} · {label}", self.message));
        Question {
            id,
            kind,
            title,
            subject: None,
            call: None,
            options,
        }
    }

    pub fn respond(&mut self, question: &Question, response: &Response) -> Result<FormProgress, &'static str> {
        let chosen = match response {
            Response::Option(index) => question.options.get(*index).map(|option| (*index, option)),
            Response::Text { .. } | Response::WithWords { .. } => None,
        };
        let is_refusal = chosen.is_some_and(|(_, option)| option.kind == OptionKind::Reject);
        let Some(field) = self.fields.front().filter(|field| !(is_refusal && field.is_required)) else {
            let answer = if is_refusal {
                Answer::Declined
            } else {
                Answer::Filled(BTreeMap::new())
            };
            return Ok(FormProgress::Settled(
                chosen.map(|(_, option)| option.label.clone()).unwrap_or_default(),
                Some(answer),
            ));
        };
        let (key, value, verdict) = match (&field.kind, response, chosen) {
            _ if is_refusal => (&field.key, None, "Skipped".to_owned()),
            (FieldKind::One(options), _, Some((index, option))) => {
                (&field.key, Some(options[index].1.clone()), option.label.clone())
            }
            (FieldKind::Many(options), _, Some((index, _))) if index < options.len() => {
                if !self.ticked.remove(&index) {
                    self.ticked.insert(index);
                }
                return Ok(FormProgress::Ticked);
            }
            (FieldKind::Many(options), _, Some(_)) => {
                let (labels, values): (Vec<_>, Vec<_>) =
                    self.ticked.iter().map(|index| options[*index].clone()).unzip();
                (&field.key, Some(values.into()), labels.join(", "))
            }
            (shape, Response::Text { text, .. }, _) => {
                let value = match shape {
                    FieldKind::Integer => text
                        .trim()
                        .parse::<i64>()
                        .or(Err("The agent needs a whole number, such as 3."))?
                        .into(),
                    FieldKind::Number => text
                        .trim()
                        .parse()
                        .ok()
                        .and_then(serde_json::Number::from_f64)
                        .ok_or("The agent needs a number, such as 2.5.")?
                        .into(),
                    _ => text.as_str().into(),
                };
                let mut key = &field.key;
                if let Some(own_words) = &field.own_words {
                    key = &own_words.key;
                    if let Some(choice) = &own_words.choice {
                        self.values.insert(field.key.clone(), choice.clone());
                    }
                }
                (key, Some(value), text.clone())
            }
            _ => return Err(NOT_OPEN),
        };
        self.values.extend(value.map(|value| (key.clone(), value)));
        self.fields.pop_front();
        self.ticked.clear();
        let answer = || {
            if self.values.is_empty() {
                Answer::Declined
            } else {
                Answer::Filled(self.values.clone())
            }
        };
        Ok(FormProgress::Settled(verdict, self.fields.is_empty().then(answer)))
    }
}
