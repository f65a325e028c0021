//! The forms with which an agent asks questions.

use std::collections::BTreeMap;

use agent_client_protocol::v1::schema as acp;
use serde_json::Value;

use crate::model::{Answer, FieldKind, FormField, OwnWords};

/// The suffix in the key of the free-text field that Claude adds after each multiple-choice field.
const CLAUDE_OWN_WORDS: &str = "_custom";
/// The option that Codex adds to a multiple-choice field. Friday must choose this option when the user types a
/// free-text answer.
const CODEX_OTHER_OPTION: &str = "None of the above";

/// Returns the fields in the agent's order, or `None` if the form needs something that Friday cannot ask for.
///
/// `raw` is the schema as the agent sent it. The parsed `schema` has its fields sorted by name.
pub fn fields(mut schema: acp::ElicitationSchema, raw: &Value) -> Option<Vec<FormField>> {
    let required = schema.required.unwrap_or_default();
    let mut fields: Vec<FormField> = Vec::new();
    for (key, raw_property) in raw["properties"].as_object().into_iter().flatten() {
        let is_required = required.contains(key);
        let Some(Description { title, about, kind }) = schema.properties.remove(key).and_then(describe) else {
            if is_required {
                return None;
            }
            continue;
        };
        if kind == FieldKind::Text
            && !is_required
            && let Some(owner) = owner_of_own_words(key, raw_property)
            && let Some(choice) = fields.iter_mut().find(|field| field.key == owner)
        {
            choice.own_words = Some(OwnWords {
                key: key.clone(),
                choice: take_other_option(choice),
            });
            continue;
        }
        fields.push(FormField {
            label: [title, about].into_iter().flatten().collect::<Vec<_>>().join(": "),
            key: key.clone(),
            kind,
            is_required,
            own_words: None,
        });
    }
    Some(fields)
}

/// If this property holds the free-text answer for another field, returns the key of that other field.
fn owner_of_own_words<'a>(key: &'a str, property: &'a Value) -> Option<&'a str> {
    let codex = &property["_meta"]["codex"];
    if codex["role"] == "user_note" {
        return codex["questionId"].as_str();
    }
    key.strip_suffix(CLAUDE_OWN_WORDS)
}

/// Removes Codex's "None of the above" option from `field`, and returns the option's value. Friday chooses that option
/// when the user types a free-text answer.
fn take_other_option(field: &mut FormField) -> Option<Value> {
    let FieldKind::One(options) = &mut field.kind else {
        return None;
    };
    // Only Codex adds this option automatically, and its fields are required. In an optional field, the model wrote the
    // option as a real choice, so keep the option.
    if !field.is_required {
        return None;
    }
    let index = options.iter().position(|(_, value)| value == CODEX_OTHER_OPTION)?;
    let (_, value) = options.remove(index);
    Some(value)
}

struct Description {
    title: Option<String>,
    about: Option<String>,
    kind: FieldKind,
}

/// Describes a property of the form's schema. Returns `None` for a kind of property that Friday cannot ask for.
fn describe(property: acp::ElicitationPropertySchema) -> Option<Description> {
    use acp::ElicitationPropertySchema as Property;
    let plain = |values: Vec<String>| {
        values
            .into_iter()
            .map(|value| (value.clone(), Value::from(value)))
            .collect()
    };
    let titled = |options: Vec<acp::EnumOption>| {
        let label = |option: &acp::EnumOption| {
            option
                .description
                .as_ref()
                .map_or(option.title.clone(), |about| format!("{} — {about}", option.title))
        };
        options
            .into_iter()
            .map(|option| (label(&option), Value::from(option.value)))
            .collect()
    };
    let (title, about, kind) = match property {
        Property::String(it) => {
            let options = it.one_of.map(titled).or(it.enum_values.map(plain));
            (
                it.title,
                it.description,
                options.map_or(FieldKind::Text, FieldKind::One),
            )
        }
        Property::Boolean(it) => (
            it.title,
            it.description,
            FieldKind::One(vec![("Yes".to_owned(), true.into()), ("No".to_owned(), false.into())]),
        ),
        Property::Integer(it) => (it.title, it.description, FieldKind::Integer),
        Property::Number(it) => (it.title, it.description, FieldKind::Number),
        Property::Array(it) => match it.items {
            acp::MultiSelectItems::String(items) => (it.title, it.description, FieldKind::Many(plain(items.values))),
            acp::MultiSelectItems::Titled(items) => (it.title, it.description, FieldKind::Many(titled(items.options))),
            _ => return None,
        },
        _ => return None,
    };
    Some(Description { title, about, kind })
}

pub fn response(answer: Answer) -> acp::CreateElicitationResponse {
    acp::CreateElicitationResponse::new(match answer {
        Answer::Filled(values) if values.is_empty() => {
            acp::ElicitationAction::Accept(acp::ElicitationAcceptAction::new())
        }
        Answer::Filled(values) => {
            let content = values
                .into_iter()
                .filter_map(|(key, value)| Some((key, serde_json::from_value(value).ok()?)));
            acp::ElicitationAction::Accept(
                acp::ElicitationAcceptAction::new().content(content.collect::<BTreeMap<_, _>>()),
            )
        }
        Answer::Declined => acp::ElicitationAction::Decline,
        Answer::Dismissed | Answer::Option(_) => acp::ElicitationAction::Cancel,
    })
}
