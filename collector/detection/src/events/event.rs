//! One Sigma event.

use std::borrow::Cow;

use rsigma_eval::EventValue;
use serde_json::Value;

use super::Category;
use super::category::{COMMON, INPUT_PREFIX};
use crate::Context;
use crate::limits::MAX_FIELD_BYTES;

/// The part of a record that an event tells of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Whole,
    /// An action of a call that runs no command, by its place.
    Action(usize),
    /// `behind` holds the commands that start it or feed it.
    Command {
        place: usize,
        behind: Vec<usize>,
    },
}

impl Origin {
    pub fn is_same_act(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Command { place, behind }, Self::Command { place: own, behind: others }) => {
                place == own || behind.contains(own) || others.contains(place)
            }
            _ => self == other,
        }
    }
}

pub(crate) struct Event<'a> {
    pub category: Category,
    pub origin: Origin,
    pub input: Option<&'a Value>,
    /// Of all its fields.
    pub bytes: usize,
    pub is_cut: bool,
    /// A list has an entry for each item.
    fields: Vec<(&'static str, EventValue<'a>)>,
}

impl<'a> Event<'a> {
    pub fn new(category: Category, origin: Origin, context: &Context<'a>) -> Self {
        let fields = Vec::with_capacity(32);
        let mut event = Self { category, origin, input: None, bytes: 0, is_cut: false, fields };

        let Context { session, user, computer, project, agent, tool, mode, sandbox, .. } = *context;
        let values = [session, user, computer, project, agent, tool, mode, sandbox];
        for (field, value) in COMMON.into_iter().zip(values) {
            event.text(field, value);
        }
        event.text("Session", context.session_key);
        event
    }

    /// An empty text makes no field.
    pub fn text(&mut self, field: &'static str, text: impl Into<Cow<'a, str>>) {
        let mut text = text.into();
        if text.len() > MAX_FIELD_BYTES {
            text = text[..text.floor_char_boundary(MAX_FIELD_BYTES)].to_owned().into();
            self.is_cut = true;
        }
        if !text.is_empty() {
            self.bytes += text.len();
            self.put(field, EventValue::Str(text));
        }
    }

    pub fn list<T: Into<Cow<'a, str>>>(
        &mut self,
        field: &'static str,
        items: impl IntoIterator<Item = T>,
    ) {
        items.into_iter().for_each(|item| self.text(field, item));
    }

    pub fn flag(&mut self, field: &'static str, holds: bool) {
        self.put(field, EventValue::Bool(holds));
    }

    pub fn number(&mut self, field: &'static str, number: i64) {
        self.put(field, EventValue::Int(number));
    }

    fn put(&mut self, field: &'static str, value: EventValue<'a>) {
        debug_assert!(self.category.has(field), "{field} is not listed");
        self.fields.push((field, value));
    }

    pub fn values(&self) -> impl Iterator<Item = (&'static str, &EventValue<'a>)> {
        self.fields.iter().map(|(field, value)| (*field, value))
    }

    /// For a key of the input, or for no field at all, it is the size of the whole event.
    pub fn bytes_of(&self, field: Option<&str>) -> usize {
        match field.filter(|field| !field.starts_with(INPUT_PREFIX)) {
            Some(field) => {
                let own = self.values().filter(|(name, _)| *name == field);
                own.map(|(_, value)| text_of(value).map_or(1, str::len)).sum()
            }
            None => self.bytes,
        }
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        self.values().filter_map(|(_, value)| text_of(value))
    }
}

fn text_of<'v>(value: &'v EventValue) -> Option<&'v str> {
    match value {
        EventValue::Str(text) => Some(text),
        _ => None,
    }
}

fn borrowed<'v>(value: &'v EventValue) -> EventValue<'v> {
    text_of(value).map_or_else(|| value.clone(), |text| EventValue::Str(text.into()))
}

impl rsigma_eval::Event for Event<'_> {
    fn get_field(&self, field: &str) -> Option<EventValue<'_>> {
        if let Some(path) = field.strip_prefix(INPUT_PREFIX) {
            let value = path.split('.').try_fold(self.input?, |value, key| value.get(key))?;
            return Some(value.into());
        }

        let own = self.values().filter(|(name, _)| *name == field);
        let mut values = own.map(|(_, value)| borrowed(value));
        let first = values.next()?;
        Some(match values.next() {
            Some(second) => EventValue::Array([first, second].into_iter().chain(values).collect()),
            None => first,
        })
    }

    fn any_string_value(&self, holds: &dyn Fn(&str) -> bool) -> bool {
        self.texts().any(holds)
    }

    fn all_string_values(&self) -> Vec<Cow<'_, str>> {
        self.texts().map(Cow::from).collect()
    }

    fn to_json(&self) -> Value {
        let fields = self.category.fields();
        fields.filter_map(|field| Some((field, self.get_field(field)?.to_json()))).collect()
    }
}
