//! Finds the value for which an agent's strict parser gives up on a whole settings file.

use serde_json::Value;

#[derive(Clone, Copy)]
pub enum Shape {
    Text,
    Switch,
    Number,
    AboveZero,
    WholeNumber,
    List,
    Object,
}

/// A key, and what it must hold if it is there.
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
    fn unmet_by(self, value: &Value) -> Option<&'static str> {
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
        };
        (!fits).then_some(wanted)
    }
}

pub fn flaw_in_fields(object: &Value, fields: &[Field]) -> Option<String> {
    fields.iter().find_map(|(key, shape)| {
        let wanted = shape.unmet_by(object.get(key)?)?;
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
