//! Edits JSON as text, so that every byte outside an edit stays as its owner wrote it.
//!
//! Places are JSON pointers. Removing what was appended gives back the very same text, except
//! for the space inside a container that was empty.

use std::ops::Range;

use anyhow::{Context, anyhow};
use hooktrail_core::dialects::handlers::{escape, without_comments};
use hooktrail_core::text::strip_bom;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

pub struct JsonText {
    text: String,
    /// The same with its comments blanked, which is what is parsed.
    plain: String,
}

struct Member {
    /// Its key, or its index.
    name: String,
    start: usize,
    value: Range<usize>,
}

impl JsonText {
    /// A blank file counts as an empty object.
    pub fn parse(text: &str, may_have_comments: bool) -> anyhow::Result<Self> {
        let blank = strip_bom(text).trim().is_empty();
        let text = if blank { "{}\n" } else { text }.to_owned();
        let plain = if may_have_comments { without_comments(&text) } else { text.clone() };

        let document = Self { text, plain };
        serde_json::from_str::<Value>(document.body()).map_err(|error| anyhow!("{error}"))?;
        Ok(document)
    }

    fn replace_range(&mut self, range: Range<usize>, text: &str) {
        self.text.replace_range(range.clone(), text);
        self.plain.replace_range(range, &without_comments(text));
    }

    /// Whether it is a container with no member.
    pub fn is_empty(&self, pointer: &str) -> bool {
        let is_container = |span: &Range<usize>| self.plain[span.clone()].starts_with(['{', '[']);
        self.span(pointer).is_ok_and(|span| is_container(&span) && self.members(&span).is_empty())
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn value(&self) -> Value {
        serde_json::from_str(self.body()).unwrap_or_default()
    }

    /// The value as it is spelled.
    pub fn raw(&self, pointer: &str) -> Option<&str> {
        self.span(pointer).ok().map(|span| &self.text[span])
    }

    pub fn line_of(&self, pointer: &str) -> usize {
        self.span(pointer).map_or(0, |span| self.text[..span.start].matches('\n').count()) + 1
    }

    pub fn replace_raw(&mut self, pointer: &str, raw: &str) -> anyhow::Result<()> {
        self.replace_range(self.span(pointer)?, raw);
        Ok(())
    }

    /// Adds a last member to an object (with `key`) or an array. `raw` goes on a line of its own,
    /// unless the container has its members on one line.
    pub fn append(&mut self, pointer: &str, key: Option<&str>, raw: &str) -> anyhow::Result<()> {
        let span = self.span(pointer)?;
        let member =
            key.map_or_else(|| raw.to_owned(), |key| format!("{}: {raw}", Value::from(key)));
        let newline = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        let Some(last) = self.members(&span).pop() else {
            let (outer, step) = (self.indent_at(span.start), self.indent_step());
            let inside = format!("{newline}{outer}{step}{member}{newline}{outer}");
            self.replace_range(span.start + 1..span.end - 1, &inside);
            return Ok(());
        };
        let separator = if self.text[span.start..last.start].contains('\n') {
            format!(",{newline}{}", self.indent_at(last.start))
        } else {
            ", ".to_owned()
        };
        self.replace_range(last.value.end..last.value.end, &(separator + &member));
        Ok(())
    }

    pub fn remove(&mut self, pointer: &str) -> anyhow::Result<()> {
        let (parent, name) = pointer.rsplit_once('/').context("the root cannot be removed")?;
        let span = self.span(parent)?;
        let members = self.members(&span);
        let index = position(&members, name)?;
        let range = match (index.checked_sub(1), members.get(index + 1)) {
            (Some(before), _) => members[before].value.end..members[index].value.end,
            (None, Some(after)) => members[index].start..after.start,
            (None, None) => span.start + 1..span.end - 1,
        };
        self.replace_range(range, "");
        Ok(())
    }

    /// Puts items at the front of an array.
    pub fn prepend(&mut self, pointer: &str, raws: &[String]) -> anyhow::Result<()> {
        let span = self.span(pointer)?;
        let joint = if self.members(&span).is_empty() { "" } else { ", " };
        self.replace_range(span.start + 1..span.start + 1, &(raws.join(", ") + joint));
        Ok(())
    }

    /// Undoes [`Self::prepend`].
    pub fn remove_first(&mut self, pointer: &str, count: usize) -> anyhow::Result<()> {
        let span = self.span(pointer)?;
        let members = self.members(&span);
        let mut end = members.get(count - 1).context("the array is too short")?.value.end;
        if let Some(next) = members.get(count) {
            end += self.plain[end..next.start].find(',').unwrap_or_default() + 1;
            end += usize::from(self.text[end..].starts_with(' '));
        }
        self.replace_range(span.start + 1..end, "");
        Ok(())
    }

    fn body(&self) -> &str {
        strip_bom(&self.plain).trim()
    }

    /// `part` must be a slice of the plain text.
    fn span_of(&self, part: &str) -> Range<usize> {
        let start = part.as_ptr().addr() - self.plain.as_ptr().addr();
        start..start + part.len()
    }

    fn span(&self, pointer: &str) -> anyhow::Result<Range<usize>> {
        pointer.split('/').skip(1).try_fold(self.span_of(self.body()), |span, name| {
            let members = self.members(&span);
            Ok(members[position(&members, name)?].value.clone())
        })
    }

    fn members(&self, span: &Range<usize>) -> Vec<Member> {
        let mut deserializer = serde_json::Deserializer::from_str(&self.plain[span.clone()]);
        deserializer.deserialize_any(Members(self)).unwrap_or_default()
    }

    fn indent_at(&self, offset: usize) -> &str {
        leading_space(self.text[..offset].rsplit('\n').next().unwrap_or_default())
    }

    fn indent_step(&self) -> &str {
        self.text.lines().map(leading_space).find(|indent| !indent.is_empty()).unwrap_or("  ")
    }
}

fn leading_space(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// Of two equal keys the last counts, as it does for the agents.
fn position(members: &[Member], name: &str) -> anyhow::Result<usize> {
    members.iter().rposition(|member| escape(&member.name) == name).context("no such member")
}

struct Members<'a>(&'a JsonText);

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Vec<Member>;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Vec<Member>, A::Error> {
        let mut members = Vec::new();
        while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
            let name = serde_json::from_str(key.get()).unwrap_or_default();
            let start = self.0.span_of(key.get()).start;
            members.push(Member { name, start, value: self.0.span_of(value.get()) });
        }
        Ok(members)
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> Result<Vec<Member>, A::Error> {
        let mut members = Vec::new();
        while let Some(item) = items.next_element::<&RawValue>()? {
            let value = self.0.span_of(item.get());
            members.push(Member { name: members.len().to_string(), start: value.start, value });
        }
        Ok(members)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_edit_can_be_undone_to_the_byte(
            gaps in prop::collection::vec("( |\t|\n|\r\n|// é \", x\n|/\\* \\] \\*/){0,3}", 12),
            key in "\\PC{0,6}",
            mark in "\u{feff}?",
        ) {
            let key_text = Value::from(key.as_str()).to_string();
            let tokens = ["{", "\"the number\"", ":", "1.50e0", ",", &key_text, ":", "[", "\"\\u00e9\"", "]", "}", ""];
            let original: String = tokens.iter().zip(&gaps).map(|(token, gap)| format!("{gap}{token}")).collect();
            let original = mark + &original;
            let list = format!("/{}", escape(&key));

            let mut document = JsonText::parse(&original, true).unwrap();
            document.append("", Some("an addition"), "{}").unwrap();
            document.append("/an addition", Some("inner"), "true").unwrap();
            document.append(&list, None, "2").unwrap();
            document.prepend(&list, &["0".to_owned(), "1".to_owned()]).unwrap();
            let expected = json!({"the number": 1.5, &key: [0, 1, "é", 2], "an addition": {"inner": true}});
            prop_assert_eq!(document.value(), expected);

            document.remove(&format!("{list}/3")).unwrap();
            document.remove_first(&list, 2).unwrap();
            document.remove("/an addition").unwrap();
            prop_assert_eq!(document.text(), original);
        }
    }
}
