//! Adds the shim's own hooks to an agent's file, and takes them out again.
//!
//! It only appends: Codex trusts a hook by its position, and the user's must keep theirs.

use anyhow::{Context, bail};
use hooktrail_core::dialects::handlers::{Handler, Layout, escape};
use serde_json::{Value, json};

use super::change::{Change, left_alone};
use super::json_text::JsonText;
use super::receipt::Touched;

pub struct HooksFile<'a> {
    pub document: JsonText,
    /// Without its folder.
    pub name: String,
    pub layout: Layout,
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
        layout: Layout,
        touched: &'a mut Touched,
        edit: impl FnOnce(&mut Self) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let broken = || left_alone(&change.path);
        let document =
            JsonText::parse(change.before.as_deref().unwrap_or_default(), layout.has_comments)
                .with_context(broken)?;
        let unedited = document.text().to_owned();
        let name = change.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let mut file = Self { document, name, layout, touched, kept: Vec::new(), made: Vec::new() };
        file.expect("", "{").and_then(|()| edit(&mut file)).with_context(broken)?;
        if file.document.text() == unedited {
            return Ok(());
        }
        if change.before.as_ref() != Some(&unedited) {
            file.touched.blank.clone_from(&change.before);
            file.touched.created_file = change.before.is_none();
            let missing = change.path.ancestors().skip(1).take_while(|folder| !folder.exists());
            let missing = missing.count();
            (file.touched.created_folder, file.touched.created_outer_folder) =
                (missing > 0, missing > 1);
        }

        let left = file.document.value();
        let emptied = left == json!({}) || left == json!({"version": layout.file_version});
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
            match self.layout.handlers(&settings).find(|own| own.event == *event && own.is_own()) {
                Some(own) if self.kept.contains(&own.pointer()) => {}
                Some(own) if own.is_installed() && own.fields != handler => {
                    self.document.replace_raw(&own.pointer(), &handler.to_string())?;
                }
                Some(_) => {}
                None => {
                    if let Some(version) =
                        self.layout.file_version.filter(|_| self.document.is_empty(""))
                    {
                        self.ensure_member("", "version", &version.to_string())?;
                    }
                    self.ensure_member("", "hooks", "{}")?;
                    let list = self.ensure_member("/hooks", event, "[]")?;
                    self.append(&list, None, &self.layout.entry(handler).to_string())?;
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
            self.layout.handlers(&settings).filter(own).map(|own| own.pointer()).collect();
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
        if self.document.is_empty(pointer) && !self.made.iter().any(|made| made == pointer) {
            let spelling = self.document.raw(pointer).unwrap_or_default();
            self.touched.empty.insert(pointer.to_owned(), spelling.to_owned());
        }
        self.document.append(pointer, key, raw)
    }

    /// Also removes the containers that this leaves empty, unless they were there before us.
    pub fn remove(&mut self, pointer: &str) -> anyhow::Result<()> {
        self.document.remove(pointer)?;
        let parent = pointer.rsplit_once('/').unwrap_or_default().0;
        if !self.document.is_empty(parent) {
            return Ok(());
        }
        match self.touched.empty.remove(parent) {
            Some(spelling) => self.document.replace_raw(parent, &spelling),
            None if parent.is_empty() => Ok(()),
            None => self.remove(parent),
        }
    }

    fn expect(&self, pointer: &str, opening: &str) -> anyhow::Result<()> {
        if !self.document.raw(pointer).is_some_and(|raw| raw.starts_with(opening)) {
            let kind = if opening == "{" { "an object" } else { "a list" };
            bail!("expected {kind} at line {}", self.document.line_of(pointer));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flat_entries_go_in_once_and_come_out_to_the_byte() {
        let layout = Layout {
            has_groups: false,
            command_keys: &["bash"],
            has_comments: false,
            file_version: Some(1),
        };
        let own = json!({"bash": "/opt/hooktrail-shim hook --agent other --state /s"});
        let guard = json!({"bash": "guard.sh"});
        let with_guard = format!("{:#}\n", json!({"version": 1, "hooks": {"before": [guard]}}));

        for (original, entries) in [(None, json!([own])), (Some(with_guard), json!([guard, own]))] {
            let mut touched = Touched::default();
            let mut edit = |text: Option<String>, wanted: &[(&str, Value)]| {
                let blank = Change::of("/nowhere/hooks.json".as_ref()).unwrap();
                let mut change = Change { before: text.clone(), after: text, ..blank };
                HooksFile::edit(&mut change, layout, &mut touched, |file| file.register(wanted))
                    .unwrap();
                change.after
            };

            let installed = edit(original.clone(), &[("before", own.clone())]);
            let settings: Value = serde_json::from_str(installed.as_ref().unwrap()).unwrap();
            assert_eq!(settings, json!({"version": 1, "hooks": {"before": entries}}));
            assert_eq!(edit(installed.clone(), &[("before", own.clone())]), installed);
            assert_eq!(edit(installed, &[]), original);
        }
    }
}
