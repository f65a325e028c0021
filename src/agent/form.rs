//! The forms with which an agent asks questions.

use std::collections::BTreeMap;

use agent_client_protocol::v1::schema as acp;
use serde_json::Value;

use crate::model::{Answer, FieldKind, FormField};

/// Claude follows each choice with a field of this name, for an answer in the user's own words.
const OWN_WORDS: &str = "_custom";

/// `None` when the form needs something that Friday cannot ask for.
pub fn fields(schema: acp::ElicitationSchema) -> Option<Vec<FormField>> {
    let required = schema.required.unwrap_or_default();
    let mut fields: Vec<FormField> = Vec::new();
    for (key, property) in schema.properties {
        let is_required = required.contains(&key);
        let Some((title, about, shape)) = describe(property) else {
            if is_required {
                return None;
            }
            continue;
        };
        let choice = fields
            .iter_mut()
            .find(|field| key.strip_suffix(OWN_WORDS) == Some(&field.key));
        match choice {
            Some(choice) if shape == FieldKind::Text && !is_required => choice.own_words = Some(key),
            _ => {
                let label = [title, about].into_iter().flatten().collect::<Vec<_>>().join(": ");
                fields.push(FormField {
                    label,
                    key,
                    kind: shape,
                    is_required,
                    own_words: None,
                });
            }
        }
    }
    Some(fields)
}

fn describe(property: acp::ElicitationPropertySchema) -> Option<(Option<String>, Option<String>, FieldKind)> {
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
    Some(match property {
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
    })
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
