//! Finds the value for which an agent's strict parser gives up on a whole settings file.

use serde_json::Value;

#[derive(Clone, Copy)]
pub enum Shape {
    Text,
    Switch,
    Number,
    AboveZero,
    WholeNumber,
    Count,
    Fraction,
    List,
    Texts,
    Object,
    OneOf(&'static [&'static str]),
}

/// A key, or a path of keys with dots between them, and what it must hold if it is there.
pub type Field = (&'static str, Shape);

/// What an agent demands of the hooks of one event.
pub struct HookRules {
    pub group: &'static [Field],
    pub handler: &'static [Field],
    /// Each type of handler, and the keys that it cannot do without.
    pub types: &'static [(&'static str, &'static [&'static str])],
}

impl Shape {
    /// What `value` should have been, if it is something else.
    fn unmet_by(self, value: &Value) -> Option<String> {
        let (fits, wanted) = match self {
            Self::Text => (value.is_string(), "a string"),
            Self::Switch => (value.is_boolean(), "true or false"),
            Self::Number => (value.is_number(), "a number"),
            Self::AboveZero => {
                (value.as_f64().is_some_and(|number| number > 0.0), "a number above 0")
            }
            Self::WholeNumber => (value.is_u64(), "a whole number"),
            Self::List => (value.is_array(), "a list"),
            Self::Object => (value.is_object(), "an object"),
            Self::Count => {
                let is_count = |number: f64| number >= 1.0 && number.fract() == 0.0;
                (value.as_f64().is_some_and(is_count), "a whole number above 0")
            }
            Self::Fraction => {
                let is_fraction = |number| (0.0..=1.0).contains(&number);
                (value.as_f64().is_some_and(is_fraction), "a number from 0 to 1")
            }
            Self::Texts => {
                let are_texts = |items: &Vec<Value>| items.iter().all(Value::is_string);
                (value.as_array().is_some_and(are_texts), "a list of strings")
            }
            Self::OneOf(words) => {
                let fits = words.iter().any(|word| value == word);
                return (!fits).then(|| format!("one of {words:?}"));
            }
        };
        (!fits).then(|| wanted.to_owned())
    }
}

pub fn flaw_in_fields(object: &Value, fields: &[Field]) -> Option<String> {
    fields.iter().find_map(|(key, shape)| {
        let value = key.split('.').try_fold(object, |inner, step| inner.get(step))?;
        let wanted = shape.unmet_by(value)?;
        Some(format!("a value for {key:?} that is not {wanted}"))
    })
}

impl HookRules {
    pub fn flaw_in_event(&self, settings: &Value, event: &str) -> Option<String> {
        let groups = settings["hooks"][event].as_array()?;
        let flaw = groups.iter().find_map(|group| self.flaw_in_group(group))?;
        Some(format!("{flaw} under {event}"))
    }

    fn flaw_in_group(&self, group: &Value) -> Option<String> {
        flaw_in_fields(group, self.group).or_else(|| {
            group["hooks"].as_array()?.iter().find_map(|handler| self.flaw_in_handler(handler))
        })
    }

    fn flaw_in_handler(&self, handler: &Value) -> Option<String> {
        let Some(kind) = handler["type"].as_str() else {
            return Some("a hook with no type".to_owned());
        };
        let Some((_, needed)) = self.types.iter().find(|(known, _)| *known == kind) else {
            return Some(format!("a hook of type {kind:?}"));
        };

        match needed.iter().find(|key| !handler[**key].is_string()) {
            Some(key) => Some(format!("a hook with no {key:?}")),
            None => flaw_in_fields(handler, self.handler),
        }
    }
}
