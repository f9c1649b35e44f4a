//! What a provider says about somebody, in the shapes that providers use.

use serde_json::{Map, Value};

pub(super) struct Claims {
    values: Map<String, Value>,
    /// UserInfo was asked and did not answer, so a claim that is absent may yet exist.
    pub incomplete: bool,
}

impl Claims {
    pub fn new(values: Map<String, Value>) -> Self {
        Self { values, incomplete: false }
    }

    /// Fills in what the ID token left out. Its own claims are signed, and so come first.
    pub fn add_user_info(&mut self, mut more: Map<String, Value>) {
        // What UserInfo says of one address is not true of another.
        if self.get("email").is_some_and(|email| more.get("email") != Some(email)) {
            more.remove("email_verified");
            more.remove("xms_edov");
        }
        for (name, value) in more {
            let own = self.values.entry(name).or_insert(Value::Null);
            if own.is_null() {
                *own = value;
            }
        }
    }

    /// A name such as `realm_access.roles` also reaches into objects. Null counts as absent.
    pub fn get(&self, name: &str) -> Option<&Value> {
        let nested = || {
            let mut steps = name.split('.');
            let outermost = self.values.get(steps.next()?)?;
            steps.try_fold(outermost, |value, step| value.get(step))
        };
        self.values.get(name).or_else(nested).filter(|value| !value.is_null())
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.as_str().filter(|text| !text.is_empty())
    }

    /// Some providers write a boolean as a string. Whatever is there and is not true is false.
    pub fn flag(&self, name: &str) -> Option<bool> {
        let word = word(self.get(name)?).unwrap_or_default();
        Some(word.eq_ignore_ascii_case("true") || word == "1")
    }

    /// The one value of a claim, the values of a list, or the keys of an object.
    pub fn words(&self, name: &str) -> Vec<String> {
        match self.get(name) {
            Some(Value::Array(values)) => values.iter().filter_map(word).collect(),
            Some(Value::Object(entries)) => {
                let held = entries.iter().filter(|(_, value)| !value.is_null() && **value != false);
                held.map(|(key, _)| key.clone()).collect()
            }
            single => single.and_then(word).into_iter().collect(),
        }
    }

    /// Whether the provider says that it has left this claim out, as Entra ID does with more
    /// groups than fit a token.
    pub fn withholds(&self, name: &str) -> bool {
        let outermost = name.split('.').next().unwrap_or(name);
        let elsewhere =
            self.words("_claim_names").iter().any(|key| key == name || key == outermost);
        let too_many = name == "groups" && self.flag("hasgroups") == Some(true);
        self.get(name).is_none() && (elsewhere || too_many)
    }
}

fn word(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}
