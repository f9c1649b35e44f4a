//! Puts `wrap` around the user's own command hooks, and takes it off again to the byte.

use std::ops::Range;
use std::path::Path;

use anyhow::Context;
use serde_json::Value;
use toml_edit::{Document, Item};

use super::change::Change;
use super::handlers::{self, Handler};
use super::hooks_file::HooksFile;
use super::receipt::Touched;
use crate::{platform, shell};

/// The hook's own words, if `install` has wrapped it.
fn inner_words(handler: &Handler) -> Option<Vec<String>> {
    let words = (handler.is_wrapped() && handler.is_installed()).then(|| handler.words())?;
    Some(words[words.iter().position(|word| word == "--")? + 1..].to_vec())
}

/// A hook in the background holds nobody up and decides nothing. One for a shell other than POSIX
/// could not be quoted safely.
fn can_wrap(handler: &Handler) -> bool {
    let fields = handler.fields;
    let quotable = platform::HAS_POSIX_SHELL && fields["shell"] != "powershell";
    let in_background = fields["async"] == true || fields["asyncRewake"] == true;
    let left_alone = in_background
        || handler.is_own()
        || handler.is_wrapped()
        || handler.command().trim().is_empty();
    !left_alone && (quotable || fields["args"].is_array())
}

/// In `shell -c line`, `$0` is that shell. So the hook runs in the one that the agent chose.
fn wrapped_line(wrapper: &[String], line: &str) -> String {
    format!("{} --shell \"$0\" -- {}", shell::join(wrapper), shell::quote(line))
}

impl Touched {
    fn remember(&mut self, spelling: &str, ours: &str) {
        if spelling != ours && !self.spellings.iter().any(|known| known == spelling) {
            self.spellings.push(spelling.to_owned());
        }
    }
}

impl HooksFile<'_> {
    /// `wrapper` is the words up to `--`. Returns how many hooks are wrapped.
    pub fn wrap(&mut self, wrapper: &[String], has_exec_form: bool) -> anyhow::Result<usize> {
        // The shim may have moved since.
        self.unwrap()?;
        let settings = self.document.value();
        let wrappable: Vec<_> = handlers::all(&settings).filter(can_wrap).collect();
        for handler in &wrappable {
            let command = handler.pointer() + "/command";
            let spelling = self.document.raw(&command).unwrap_or_default().to_owned();
            let replacement = match wrapper {
                [program, flags @ ..] if handler.fields["args"].is_array() => {
                    if !has_exec_form {
                        continue;
                    }
                    let flags = flags.iter().map(String::as_str).chain(["--no-shell", "--"]);
                    let raws: Vec<_> = flags.map(json_string).chain([spelling]).collect();
                    self.document.prepend(&(handler.pointer() + "/args"), &raws)?;
                    program.clone()
                }
                _ => {
                    self.touched.remember(&spelling, &json_string(handler.command()));
                    wrapped_line(wrapper, handler.command())
                }
            };
            self.document.replace_raw(&command, &json_string(&replacement))?;
        }
        Ok(handlers::all(&self.document.value()).filter(Handler::is_wrapped).count())
    }

    pub fn unwrap(&mut self) -> anyhow::Result<()> {
        let settings = self.document.value();
        for handler in handlers::all(&settings) {
            let Some(inner) = inner_words(&handler).filter(|inner| !inner.is_empty()) else {
                continue;
            };
            let pointer = handler.pointer();
            let spelling = if let Some(arguments) = handler.fields["args"].as_array() {
                let place = arguments.len() - inner.len();
                let spelling = self
                    .document
                    .raw(&format!("{pointer}/args/{place}"))
                    .unwrap_or_default()
                    .to_owned();
                self.document.remove_first(&format!("{pointer}/args"), place + 1)?;
                spelling
            } else {
                let line = inner.join(" ");
                let means_line = |spelling: &&String| {
                    serde_json::from_str::<String>(spelling).is_ok_and(|it| it == line)
                };
                self.touched
                    .spellings
                    .iter()
                    .find(means_line)
                    .cloned()
                    .unwrap_or_else(|| json_string(&line))
            };
            self.document.replace_raw(&(pointer + "/command"), &spelling)?;
        }
        Ok(())
    }
}

fn json_string(text: &str) -> String {
    Value::from(text).to_string()
}

/// Wraps the hooks that are written in a TOML file, or with no `wrapper` unwraps them. Returns the
/// change, and how many hooks are wrapped after it.
pub fn rewrap_toml(
    path: &Path,
    wrapper: Option<&[String]>,
    touched: &mut Touched,
) -> anyhow::Result<(Change, usize)> {
    let mut change = Change::of(path)?;
    let Some(text) = &mut change.after else { return Ok((change, 0)) };
    let parsed = Document::parse(text.clone()).map_err(|error| {
        let line = error.span().map_or(0, |span| text[..span.start].matches('\n').count()) + 1;
        anyhow::anyhow!("{} at line {line}", error.message())
    });
    let document = parsed
        .with_context(|| format!("{} is left alone; mend it and try again", path.display()))?;
    let settings: Value = toml_edit::de::from_str(text).unwrap_or_default();
    let (mut edits, mut wrapped): (Vec<(Range<usize>, String)>, _) = (Vec::new(), 0);
    for handler in handlers::all(&settings) {
        let item = document.as_item()["hooks"][handler.event].get(handler.group);
        let item = item.and_then(|group| group.get("hooks")?.get(handler.index)?.get("command"));
        let Some(span) = item.and_then(Item::span) else { continue };
        let original = inner_words(&handler).map(|inner| inner.join(" "));
        let spelling = match (wrapper, original) {
            (Some(wrapper), Some(line)) => toml_string(&wrapped_line(wrapper, &line)),
            (Some(wrapper), None) if can_wrap(&handler) => {
                touched.remember(&text[span.clone()], &toml_string(handler.command()));
                toml_string(&wrapped_line(wrapper, handler.command()))
            }
            (None, Some(line)) => {
                let means_line = |spelling: &&String| {
                    spelling.parse::<toml_edit::Value>().is_ok_and(|it| it.as_str() == Some(&line))
                };
                touched
                    .spellings
                    .iter()
                    .find(means_line)
                    .cloned()
                    .unwrap_or_else(|| toml_string(&line))
            }
            _ => continue,
        };
        wrapped += usize::from(wrapper.is_some());
        edits.push((span, spelling));
    }
    edits.sort_by_key(|(span, _)| span.start);
    for (span, spelling) in edits.into_iter().rev() {
        text.replace_range(span, &spelling);
    }
    Ok((change, wrapped))
}

fn toml_string(text: &str) -> String {
    toml_edit::Value::from(text).to_string()
}
