//! What a word of a script comes to once the shell has taken its quotes off.

use std::collections::HashMap;

use tree_sitter::Node;

pub(super) fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).collect()
}

pub(super) fn source<'a>(node: Node, text: &'a str) -> &'a str {
    text.get(node.byte_range()).unwrap_or_default()
}

pub(super) fn value(node: Node, text: &str, variables: &HashMap<String, String>) -> String {
    let written = source(node, text);
    match node.kind() {
        "word" => unescape(written, |_| true),
        "raw_string" => written.trim_matches('\'').to_owned(),
        "ansi_c_string" => ansi_c(written.trim_start_matches("$'").trim_end_matches('\'')),
        "simple_expansion" | "expansion" => match written.trim_matches(['$', '{', '}']) {
            "HOME" => "~".to_owned(),
            "PWD" => ".".to_owned(),
            "IFS" => " ".to_owned(),
            name => variables.get(name).map_or(written, String::as_str).to_owned(),
        },
        "string" => {
            let special = |it| matches!(it, '"' | '\\' | '$' | '`');
            let literal = |from, to| unescape(text.get(from..to).unwrap_or_default(), special);
            let (mut word, mut done) = (String::new(), node.start_byte() + 1);
            for part in children(node).into_iter().filter(|it| it.kind().ends_with("expansion")) {
                // The grammar counts the blanks before an expansion as part of it.
                let blanks = source(part, text).find('$').unwrap_or(0);
                word += &literal(done, part.start_byte() + blanks);
                word += &value(part, text, variables);
                done = part.end_byte();
            }
            word + &literal(done, node.end_byte() - usize::from(written.ends_with('"')))
        }
        "concatenation" | "command_name" | "translated_string" => {
            children(node).into_iter().map(|part| value(part, text, variables)).collect()
        }
        _ => written.to_owned(),
    }
}

fn unescape(text: &str, is_escapable: impl Fn(char) -> bool) -> String {
    let mut plain = String::new();
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match characters.next_if(|next| character == '\\' && (*next == '\n' || is_escapable(*next)))
        {
            Some('\n') => {}
            escaped => plain.push(escaped.unwrap_or(character)),
        }
    }
    plain
}

/// The inside of `$'…'`.
fn ansi_c(text: &str) -> String {
    let mut pieces = text.split('\\');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let code = |digits: std::ops::Range<usize>, radix| {
            let code = u8::from_str_radix(piece.get(digits)?, radix).ok()?;
            Some((char::from(code), 3))
        };
        let escaped = match piece.chars().next() {
            Some('n') => Some(('\n', 1)),
            Some('t') => Some(('\t', 1)),
            Some('x') => code(1..3, 16),
            _ => code(0..3, 8),
        };
        plain.extend(escaped.map(|(character, _)| character));
        plain += &piece[escaped.map_or(0, |(_, length)| length)..];
    }
    plain
}
