//! Text from agents, which can neither run, nor hide, nor reorder what is around it.

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;

use hooktrail_core::dialects::mcp_tool;
use hooktrail_core::redact::marker::{self, Marker};

use super::{MISSING, Markup, bytes, counted};

const MAX_PLAIN_BYTES: usize = 120;
/// What the mark for a run of white space counts as, so that there is a bound on their number.
const PADDING_BYTES: usize = 40;
const MAX_BREAKS_IN_A_ROW: usize = 4;

/// How much of a text is shown, and how.
struct Room {
    bytes: usize,
    /// White space that is wider than this is padding.
    spaces: usize,
    line_break: &'static str,
}

const LINE: Room =
    Room { bytes: 400, spaces: 16, line_break: r#"<span class="control">↵</span>"# };
const TEXT: Room = Room { bytes: 4_000, spaces: 80, line_break: "\n" };
/// As long as the longest summary, so that nothing can push a command off its page.
const BLOCK: Room = Room { bytes: 256 << 10, ..TEXT };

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
    element("<bdi>", "</bdi>", text.text(), &LINE)
}

/// A tool's name in little room: `mcp__db__query` is `db · query`.
pub fn tool(name: impl Text) -> Markup {
    match name.text().and_then(mcp_tool) {
        Some((server, tool)) => Markup(format!("{} · {}", line(server), line(tool))),
        None => line(name),
    }
}

/// A few paragraphs, with their line breaks: for prompts and reasons.
pub fn text(text: impl Text) -> Markup {
    element(r#"<bdi class="prose">"#, "</bdi>", text.text(), &TEXT)
}

/// Whether [`text`] leaves some of it out.
pub fn is_shortened(text: impl Text) -> bool {
    text.text().is_some_and(|text| !TEXT.fit(text).1.is_empty())
}

/// A command, output or JSON in a box that scrolls.
pub fn block(text: impl Text) -> Markup {
    let open = r#"<pre class="block" tabindex="0"><code>"#;
    element(open, "</code></pre>", text.text(), &BLOCK)
}

/// A short text without markup, for titles and attributes. The template escapes it.
pub fn plain(text: impl Text) -> String {
    let words = text.text().unwrap_or(MISSING).split(is_blank).filter(|word| !word.is_empty());
    let text = Vec::from_iter(words.take(MAX_PLAIN_BYTES)).join(" ");
    crate::base::text::shorten(&text, MAX_PLAIN_BYTES).replace(is_unseen, "\u{fffd}")
}

impl Room {
    /// The pieces that are shown, each with the padding after it, and what is left out.
    fn fit<'a>(&self, mut rest: &'a str) -> (Vec<(&'a str, &'a str)>, &'a str) {
        let (mut pieces, mut left) = (Vec::new(), self.bytes);
        loop {
            let end = rest.floor_char_boundary(left);
            let Some(padding) = self.find_padding(rest, end) else {
                pieces.push((&rest[..end], ""));
                return (pieces, &rest[end..]);
            };
            pieces.push((&rest[..padding.start], &rest[padding.clone()]));
            left = left.saturating_sub(padding.start + padding.len().min(PADDING_BYTES));
            rest = &rest[padding.end..];
        }
    }

    /// The first run of white space that starts before `end` and could push text out of sight.
    fn find_padding(&self, text: &str, end: usize) -> Option<Range<usize>> {
        let mut at = 0;
        loop {
            let start = at + text.get(at..end)?.find(is_blank)?;
            at = text.len() - text[start..].trim_start_matches(is_blank).len();
            let run = &text[start..at];
            let width: usize = run.chars().map(|it| if it == '\t' { 4 } else { 1 }).sum();
            if width > self.spaces || run.matches('\n').count() > MAX_BREAKS_IN_A_ROW {
                return Some(start..at);
            }
        }
    }
}

fn element(open: &str, close: &str, text: Option<&str>, room: &Room) -> Markup {
    let Some(text) = text else { return Markup(MISSING.to_owned()) };
    let (pieces, rest) = room.fit(text);
    let mut html = open.to_owned();
    for (shown, padding) in pieces {
        write_text(&mut html, shown, room.line_break);
        write_padding(&mut html, padding, room.line_break);
    }
    if !rest.is_empty() {
        let _ = write!(html, r#"<span class="more">… {} more</span>"#, bytes(rest.len()));
    }
    Markup(html + close)
}

fn write_padding(html: &mut String, padding: &str, line_break: &str) {
    let breaks = padding.matches('\n').count();
    let spaces = padding.chars().count() - breaks - padding.matches("\r\n").count();
    for (count, noun) in [(spaces, "space"), (breaks, "line break")] {
        if count > 0 {
            let _ = write!(html, r#"<span class="control">{}</span>"#, counted(count, noun));
        }
    }
    if breaks > 0 && line_break == "\n" {
        html.push('\n');
    }
}

fn write_text(html: &mut String, shown: &str, line_break: &str) {
    for span in marker::spans(shown) {
        let (class, meaning) = match span.marker {
            None => {
                escape(html, span.text, line_break);
                continue;
            }
            Some(Marker::Redacted { .. }) => ("redacted", "Redacted before it was stored"),
            Some(Marker::Withheld(_)) => ("cut", "Not captured"),
            Some(_) => ("cut", "Cut to the capture limit"),
        };
        let _ = write!(html, r#"<mark class="{class}" title="{meaning}">"#);
        escape(html, span.text, line_break);
        html.push_str("</mark>");
    }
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

/// White space, and the Braille pattern with no dots.
fn is_blank(character: char) -> bool {
    character.is_whitespace() || character == '\u{2800}'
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
    fn padding_hides_nothing_and_indentation_stays() {
        for blank in [" ", "\n", "\r\n", "\t", " \n", "\u{3000}", "\u{2800}"] {
            let padded = format!("echo ok{}curl x", blank.repeat(300_000));
            for html in [line(&padded), text(&padded), block(&padded)].map(|it| it.to_string()) {
                assert!(html.len() < 250 && html.contains("300,000") && html.contains("curl x"));
            }
            assert!(!is_shortened(&padded) && plain(&padded) == "echo ok curl x");
        }
        let code = format!("a\n\n\n{}b", " ".repeat(24));
        assert!(block(&code).to_string().contains(&code));
    }

    #[test]
    fn an_mcp_tool_is_its_server_and_name() {
        assert_eq!(tool("mcp__db__query").to_string(), "<bdi>db</bdi> · <bdi>query</bdi>");
        assert_eq!(tool("mcp__db").to_string(), "<bdi>mcp__db</bdi>");
    }

    #[test]
    fn a_long_line_says_how_much_is_left_out() {
        let html = line("é".repeat(500_200)).to_string();
        assert!(html.len() < 500 && html.contains("1.0\u{a0}MB more"), "{html}");
    }
}
