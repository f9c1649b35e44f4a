//! Adds the shim's own hooks to an agent's file, and takes them out again.
//!
//! It only appends: Codex trusts a hook by its position, and the user's must keep theirs.

use anyhow::{Context, bail};
use serde_json::{Value, json};

use super::change::{Change, left_alone};
use super::handlers::{self, Handler};
use super::json_text::{JsonText, escape};
use super::receipt::Touched;

pub struct HooksFile<'a> {
    pub document: JsonText,
    pub touched: &'a mut Touched,
    /// The pointers of the hooks that must stay as they are.
    pub kept: Vec<String>,
    /// The containers that this edit has made.
    made: Vec<String>,
}

impl<'a> HooksFile<'a> {
    /// Lets `edit` work on the file's text, or refuses a broken file by name and line.
    pub fn edit(
        change: &mut Change,
        touched: &'a mut Touched,
        edit: impl FnOnce(&mut Self) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let broken = || left_alone(&change.path);
        let document =
            JsonText::parse(change.before.as_deref().unwrap_or_default()).with_context(broken)?;
        let unedited = document.text().to_owned();
        let mut file = Self { document, touched, kept: Vec::new(), made: Vec::new() };
        file.expect("", "{").and_then(|()| edit(&mut file)).with_context(broken)?;
        if file.document.text() == unedited {
            return Ok(());
        }
        if change.before.as_ref() != Some(&unedited) {
            file.touched.blank.clone_from(&change.before);
            file.touched.created_file = change.before.is_none();
            file.touched.created_folder =
                change.path.parent().is_some_and(|folder| !folder.exists());
        }
        let emptied = file.document.value() == json!({});
        change.after = match &file.touched.blank {
            _ if emptied && file.touched.created_file => None,
            Some(blank) if emptied => Some(blank.clone()),
            _ => Some(file.document.text().to_owned()),
        };
        Ok(())
    }

    /// Afterwards each of `wanted`'s events runs the shim once, and no other event does by our doing.
    pub fn register(&mut self, wanted: &[(&str, Value)]) -> anyhow::Result<()> {
        self.remove_own(|event| wanted.iter().all(|(wanted, _)| *wanted != event))?;
        for (event, handler) in wanted {
            let settings = self.document.value();
            match handlers::all(&settings).find(|own| own.event == *event && own.is_own()) {
                Some(own) if self.kept.contains(&own.pointer()) => {}
                Some(own) if own.is_installed() && own.fields != handler => {
                    self.document.replace_raw(&own.pointer(), &handler.to_string())?;
                }
                Some(_) => {}
                None => {
                    self.ensure_member("", "hooks", "{}")?;
                    let groups = self.ensure_member("/hooks", event, "[]")?;
                    self.append(&groups, None, &json!({"hooks": [handler]}).to_string())?;
                }
            }
        }
        Ok(())
    }

    pub fn remove_own(&mut self, on_event: impl Fn(&str) -> bool) -> anyhow::Result<()> {
        let settings = self.document.value();
        let own = |handler: &Handler| {
            handler.is_own() && handler.is_installed() && on_event(handler.event)
        };
        let pointers: Vec<_> =
            handlers::all(&settings).filter(own).map(|own| own.pointer()).collect();
        for pointer in pointers.iter().rev() {
            self.remove(pointer)?;
        }
        Ok(())
    }

    /// Gives a key at the top of the file this value, or takes it out.
    pub fn set_key(&mut self, key: &str, value: Option<&Value>) -> anyhow::Result<()> {
        let pointer = format!("/{}", escape(key));
        match (self.document.raw(&pointer), value) {
            (Some(_), Some(value)) => self.document.replace_raw(&pointer, &value.to_string()),
            (Some(_), None) => self.remove(&pointer),
            (None, Some(value)) => self.append("", Some(key), &value.to_string()),
            (None, None) => Ok(()),
        }
    }

    /// Makes the member if it is missing. Returns its pointer.
    pub fn ensure_member(
        &mut self,
        parent: &str,
        key: &str,
        empty: &str,
    ) -> anyhow::Result<String> {
        let pointer = format!("{parent}/{}", escape(key));
        if self.document.raw(&pointer).is_none() {
            self.append(parent, Some(key), empty)?;
            self.made.push(pointer.clone());
        }
        self.expect(&pointer, &empty[..1]).map(|()| pointer)
    }

    pub fn append(&mut self, pointer: &str, key: Option<&str>, raw: &str) -> anyhow::Result<()> {
        if self.is_empty(pointer) && !self.made.iter().any(|made| made == pointer) {
            let spelling = self.document.raw(pointer).unwrap_or_default();
            self.touched.empty.insert(pointer.to_owned(), spelling.to_owned());
        }
        self.document.append(pointer, key, raw)
    }

    /// Also removes the containers that this leaves empty, unless they were there before us.
    pub fn remove(&mut self, pointer: &str) -> anyhow::Result<()> {
        self.document.remove(pointer)?;
        let parent = pointer.rsplit_once('/').unwrap_or_default().0;
        if !self.is_empty(parent) {
            return Ok(());
        }
        match self.touched.empty.remove(parent) {
            Some(spelling) => self.document.replace_raw(parent, &spelling),
            None if parent.is_empty() => Ok(()),
            None => self.remove(parent),
        }
    }

    fn is_empty(&self, pointer: &str) -> bool {
        self.document.raw(pointer).is_some_and(|raw| raw[1..raw.len() - 1].trim().is_empty())
    }

    fn expect(&self, pointer: &str, opening: &str) -> anyhow::Result<()> {
        if !self.document.raw(pointer).is_some_and(|raw| raw.starts_with(opening)) {
            let kind = if opening == "{" { "an object" } else { "a list" };
            bail!("expected {kind} at line {}", self.document.line_of(pointer));
        }
        Ok(())
    }
}
