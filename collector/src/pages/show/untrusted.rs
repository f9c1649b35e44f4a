//! Text from agents, which can neither run, nor hide, nor reorder what is around it.

use std::borrow::Cow;
use std::fmt::Write;

use hooktrail_core::redact::marker::{self, Marker};

use super::{MISSING, Markup, bytes};

const MAX_PLAIN_BYTES: usize = 120;
const MAX_LINE_BYTES: usize = 400;
const MAX_TEXT_BYTES: usize = 4_000;
/// As long as the longest summary, so that padding cannot push a command off its page.
const MAX_BLOCK_BYTES: usize = 256 << 10;

pub trait Text {
    fn text(&self) -> Option<&str>;
}

impl Text for str {
    fn text(&self) -> Option<&str> {
        Some(self)
    }
}

impl Text for String {
    fn text(&self) -> Option<&str> {
        Some(self)
    }
}

impl Text for Cow<'_, str> {
    fn text(&self) -> Option<&str> {
        Some(self)
    }
}

impl<T: Text> Text for Option<T> {
    fn text(&self) -> Option<&str> {
        self.as_ref()?.text()
    }
}

impl<T: Text + ?Sized> Text for &T {
    fn text(&self) -> Option<&str> {
        T::text(self)
    }
}

/// The start of a text on one line: for names and table cells.
pub fn line(text: impl Text) -> Markup {
    element("<bdi>", "</bdi>", text.text(), MAX_LINE_BYTES, r#"<span class="control">↵</span>"#)
}

/// A few paragraphs, with their line breaks: for prompts and reasons.
pub fn text(text: impl Text) -> Markup {
    element(r#"<bdi class="prose">"#, "</bdi>", text.text(), MAX_TEXT_BYTES, "\n")
}

/// Whether [`text`] leaves some of it out.
pub fn is_shortened(text: impl Text) -> bool {
    text.text().is_some_and(|text| text.len() > MAX_TEXT_BYTES)
}

/// A command, output or JSON in a box that scrolls.
pub fn block(text: impl Text) -> Markup {
    let open = r#"<pre class="block" tabindex="0"><code>"#;
    element(open, "</code></pre>", text.text(), MAX_BLOCK_BYTES, "\n")
}

/// A short text without markup, for titles and attributes. The template escapes it.
pub fn plain(text: impl Text) -> String {
    let text = crate::text::shorten(text.text().unwrap_or(MISSING), MAX_PLAIN_BYTES);
    text.replace(['\n', '\t'], " ").replace(is_unseen, "\u{fffd}")
}

fn element(open: &str, close: &str, text: Option<&str>, limit: usize, line_break: &str) -> Markup {
    let Some(text) = text else { return Markup(MISSING.to_owned()) };
    let (shown, rest) = text.split_at(text.floor_char_boundary(limit));
    let mut html = open.to_owned();
    for span in marker::spans(shown) {
        let (class, meaning) = match span.marker {
            None => {
                escape(&mut html, span.text, line_break);
                continue;
            }
            Some(Marker::Redacted { .. }) => ("redacted", "Redacted before it was stored"),
            Some(Marker::Withheld(_)) => ("cut", "Not captured"),
            Some(_) => ("cut", "Cut to the capture limit"),
        };
        let _ = write!(html, r#"<mark class="{class}" title="{meaning}">"#);
        escape(&mut html, span.text, line_break);
        html.push_str("</mark>");
    }
    if !rest.is_empty() {
        let _ = write!(html, r#"<span class="more">… {} more</span>"#, bytes(rest.len()));
    }
    Markup(html + close)
}

fn escape(html: &mut String, text: &str, line_break: &str) {
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '<' => html.push_str("&lt;"),
            '>' => html.push_str("&gt;"),
            '&' => html.push_str("&amp;"),
            '"' => html.push_str("&quot;"),
            '\'' => html.push_str("&#39;"),
            '\n' => html.push_str(line_break),
            '\r' if characters.peek() == Some(&'\n') => {}
            unseen if unseen != '\t' && is_unseen(unseen) => {
                let more = std::iter::from_fn(|| characters.next_if_eq(&unseen)).count();
                let times = if more > 0 { format!("×{}", more + 1) } else { String::new() };
                let code = u32::from(unseen);
                let _ = write!(html, r#"<span class="control">U+{code:04X}{times}</span>"#);
            }
            other => html.push(other),
        }
    }
}

/// Controls, and the characters that take no room or change the direction of others.
fn is_unseen(character: char) -> bool {
    character.is_control()
        || matches!(
            character,
            '\u{ad}'
                | '\u{61c}'
                | '\u{115f}'..='\u{1160}'
                | '\u{180e}'
                | '\u{200b}'..='\u{200f}'
                | '\u{2028}'..='\u{202e}'
                | '\u{2060}'..='\u{206f}'
                | '\u{3164}'
                | '\u{feff}'
                | '\u{ffa0}'
                | '\u{fff9}'..='\u{fffb}'
                | '\u{e0000}'..='\u{e01ef}'
        )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_and_unseen_characters_become_visible_text() {
        let html = line("<b a='\"'>&\u{202e}\0\0\r\n[redacted:password]").to_string();
        let expected = concat!(
            "<bdi>&lt;b a=&#39;&quot;&#39;&gt;&amp;",
            r#"<span class="control">U+202E</span><span class="control">U+0000×2</span>"#,
            r#"<span class="control">↵</span><mark class="redacted" "#,
            r#"title="Redacted before it was stored">[redacted:password]</mark></bdi>"#,
        );
        assert_eq!(html, expected);
    }

    #[test]
    fn a_long_line_says_how_much_is_left_out() {
        let html = line("é".repeat(500_200)).to_string();
        assert!(html.len() < 500 && html.contains("1.0\u{a0}MB more"), "{html}");
    }
}
