//! Finds and changes tags in a page that our templates drew.
//!
//! This is no parser of HTML at large. It can be so small because templates escape all text, so
//! that each `<` starts a tag, and because they put values between double quotes.

use std::ops::Range;

use askama::filters;
use axum::body::Body;
use axum::http::header;
use axum::response::Response;

/// A part of the page, and what takes its place.
pub(super) type Edit = (Range<usize>, String);

#[derive(Clone)]
pub(super) struct Tag<'a> {
    /// With a slash in front for a closing tag.
    pub name: &'a str,
    pub start: usize,
    pub end: usize,
    /// Each name with its value, which is still escaped.
    attributes: Vec<(&'a str, &'a str)>,
}

impl<'a> Tag<'a> {
    pub fn all(html: &'a str) -> impl Iterator<Item = Self> {
        html.match_indices('<').filter_map(|(start, _)| Self::at(html, start))
    }

    pub fn at(html: &'a str, start: usize) -> Option<Self> {
        let (name, mut rest) = word(&html[start + 1..])?;
        let mut attributes = Vec::new();

        loop {
            rest = rest.trim_start();
            if let Some(after) = rest.strip_prefix('>') {
                return Some(Self { name, start, end: html.len() - after.len(), attributes });
            }

            let (attribute, after) = word(rest)?;
            let (value, after) = match after.strip_prefix("=\"") {
                Some(quoted) => quoted.split_once('"')?,
                None => ("", after),
            };
            attributes.push((attribute, value));
            rest = after;
        }
    }

    pub fn get(&self, attribute: &str) -> Option<&'a str> {
        self.attributes.iter().find(|(name, _)| *name == attribute).map(|(_, value)| *value)
    }

    pub fn has(&self, attribute: &str) -> bool {
        self.get(attribute).is_some()
    }

    /// Where the text is that follows it, up to the next tag.
    pub fn text_after(&self, html: &str) -> Range<usize> {
        self.end..html[self.end..].find('<').map_or(html.len(), |length| self.end + length)
    }

    /// Replaces an attribute by one with this escaped value, or by none. `""` gives the bare name.
    pub fn set(&self, attribute: &str, value: Option<&str>) -> Edit {
        let others = self.attributes.iter().copied().filter(|(name, _)| *name != attribute);
        let mut tag = format!("<{}", self.name);
        for (name, value) in others.chain(value.map(|value| (attribute, value))) {
            tag += &match value {
                "" => format!(" {name}"),
                value => format!(" {name}=\"{value}\""),
            };
        }
        (self.start..self.end, tag + ">")
    }
}

fn word(text: &str) -> Option<(&str, &str)> {
    let length = text.find(|letter: char| letter.is_ascii_whitespace() || "=>".contains(letter))?;
    (length > 0).then(|| text.split_at(length))
}

/// As the templates do it, so that a value can be compared with one on the page.
pub(super) fn escape(text: &str) -> String {
    let Ok(escaped) = filters::escape(text, filters::Html);
    escaped.to_string()
}

/// The edits must not overlap.
pub(super) fn edited(html: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|(range, _)| (range.start, range.end));

    let (mut changed, mut copied) = (String::with_capacity(html.len()), 0);
    for (range, text) in edits {
        changed += &html[copied..range.start];
        changed += &text;
        copied = range.end;
    }
    changed + &html[copied..]
}

pub(super) fn is_page(response: &Response) -> bool {
    let kind = response.headers().get(header::CONTENT_TYPE);
    kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"))
}

/// A page is whole in memory before it is sent, so this waits for nothing.
pub(super) async fn read(body: Body) -> anyhow::Result<String> {
    Ok(String::from_utf8(axum::body::to_bytes(body, usize::MAX).await?.into())?)
}
