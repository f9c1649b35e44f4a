//! Wrapping, for the hooks that are written in an agent's TOML file.

use std::ops::Range;
use std::path::Path;

use anyhow::Context;
use hooktrail_core::dialects::handlers::{Handler, Layout};
use serde_json::Value;
use toml_edit::{Document, Item};

use super::change::Change;
use super::receipt::Touched;
use super::wrapping::{Wrapper, inner_line};

/// With no `wrapper` it unwraps. Returns the change, and how many hooks are wrapped after it.
pub fn rewrap_toml(
    path: &Path,
    wrapper: Option<&Wrapper>,
    is_kept: impl Fn(&Handler) -> bool,
    touched: &mut Touched,
) -> anyhow::Result<(Change, usize)> {
    let mut wrapped = 0;
    let change = edit_commands(path, |handler, spelling| match (wrapper, inner_line(handler)) {
        (Some(wrapper), Some(line)) => {
            wrapped += 1;
            (!is_kept(handler)).then(|| toml_string(&wrapper.line(handler, &line)))
        }
        (Some(wrapper), None) if !wrapper.spares(path, handler) => {
            wrapped += 1;
            touched.remember(spelling, &toml_string(handler.command()));
            Some(toml_string(&wrapper.line(handler, handler.command())))
        }
        (None, Some(line)) if !is_kept(handler) => {
            let read = |raw: &str| Some(raw.parse::<toml_edit::Value>().ok()?.as_str()?.to_owned());
            Some(touched.recall(&line, read).unwrap_or_else(|| toml_string(&line)))
        }
        _ => None,
    })?;
    Ok((change, wrapped))
}

/// `respell` gets each hook and the spelling of its command, and may give another.
pub fn edit_commands(
    path: &Path,
    mut respell: impl FnMut(&Handler, &str) -> Option<String>,
) -> anyhow::Result<Change> {
    let mut change = Change::of(path)?;
    let Some(text) = &mut change.after else { return Ok(change) };
    let parsed = Document::parse(text.clone()).map_err(|error| {
        let line = error.span().map_or(0, |span| text[..span.start].matches('\n').count()) + 1;
        anyhow::anyhow!("{} at line {line}", error.message())
    });
    let document = parsed.with_context(|| super::change::left_alone(path))?;
    let settings: Value = toml_edit::de::from_str(text).unwrap_or_default();

    let mut edits: Vec<(Range<usize>, String)> = Vec::new();
    for handler in Layout::GROUPED.handlers(&settings) {
        let item = document.as_item()["hooks"][handler.event].get(handler.entry);
        let item =
            item.and_then(|group| group.get("hooks")?.get(handler.place_in_group?)?.get("command"));
        let Some(span) = item.and_then(Item::span) else { continue };
        edits.extend(respell(&handler, &text[span.clone()]).map(|spelling| (span, spelling)));
    }

    edits.sort_by_key(|(span, _)| span.start);
    for (span, spelling) in edits.into_iter().rev() {
        text.replace_range(span, &spelling);
    }
    Ok(change)
}

fn toml_string(text: &str) -> String {
    toml_edit::Value::from(text).to_string()
}
