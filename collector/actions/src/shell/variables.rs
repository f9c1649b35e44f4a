//! The variables that a script sets itself.

use std::collections::HashMap;

#[derive(Clone)]
pub(super) struct Value {
    pub text: String,
    /// It holds a substitution as written, whose blanks must not split it into words.
    pub is_computed: bool,
}

pub(super) struct Variables {
    values: HashMap<String, Value>,
    /// Each change with the value that it replaced, so that leaving a subshell copies nothing.
    changes: Vec<(String, Option<Value>)>,
}

impl Variables {
    /// A home is `~` and the working folder is `.`, since paths know these.
    pub fn new() -> Self {
        let known = [("HOME", "~"), ("PWD", "."), ("IFS", " ")].map(|(name, text)| {
            (name.to_owned(), Value { text: text.to_owned(), is_computed: false })
        });
        Self { values: known.into(), changes: Vec::new() }
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.values.get(name)
    }

    /// With no value, the variable is unknown from here on.
    pub fn set(&mut self, name: &str, value: Option<Value>) {
        // A script that might change one of these must not hide what it usually stands for.
        if !["", "HOME", "PWD", "IFS"].contains(&name) {
            let replaced = self.replace(name.to_owned(), value);
            self.changes.push((name.to_owned(), replaced));
        }
    }

    pub fn mark(&self) -> usize {
        self.changes.len()
    }

    pub fn go_back_to(&mut self, mark: usize) {
        for (name, value) in self.changes.split_off(mark).into_iter().rev() {
            self.replace(name, value);
        }
    }

    fn replace(&mut self, name: String, value: Option<Value>) -> Option<Value> {
        match value {
            Some(value) => self.values.insert(name, value),
            None => self.values.remove(&name),
        }
    }
}
