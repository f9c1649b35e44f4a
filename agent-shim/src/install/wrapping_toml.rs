//! Wrapping, for the hooks that are written in an agent's TOML file.

use std::ops::Range;
use std::path::Path;

use anyhow::Context;
use serde_json::Value;
use toml_edit::{Document, Item};

use super::change::Change;
use super::handlers;
use super::receipt::Touched;
use super::wrapping::{can_wrap, inner_line, wrapped_line};

/// With no `wrapper` it unwraps. Returns the change, and how many hooks are wrapped after it.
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
    let document = parsed.with_context(|| super::change::left_alone(path))?;
    let settings: Value = toml_edit::de::from_str(text).unwrap_or_default();
    let (mut edits, mut wrapped): (Vec<(Range<usize>, String)>, _) = (Vec::new(), 0);
    for handler in handlers::all(&settings) {
        let item = document.as_item()["hooks"][handler.event].get(handler.group);
        let item = item.and_then(|group| group.get("hooks")?.get(handler.index)?.get("command"));
        let Some(span) = item.and_then(Item::span) else { continue };
        let spelling = match (wrapper, inner_line(&handler)) {
            (Some(wrapper), Some(line)) => toml_string(&wrapped_line(wrapper, &line)),
            (Some(wrapper), None) if can_wrap(&handler) => {
                touched.remember(&text[span.clone()], &toml_string(handler.command()));
                toml_string(&wrapped_line(wrapper, handler.command()))
            }
            (None, Some(line)) => {
                let read =
                    |raw: &str| Some(raw.parse::<toml_edit::Value>().ok()?.as_str()?.to_owned());
                touched.recall(&line, read).unwrap_or_else(|| toml_string(&line))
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
