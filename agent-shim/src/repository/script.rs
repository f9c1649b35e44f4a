//! Just enough of a shell's grammar to find `cd` and `git` in a script.

pub const SHELLS: &[&str] = &["sh", "bash", "zsh", "dash", "eval", "pwsh", "powershell"];

pub enum Piece {
    Open,
    Close,
    Command(Vec<String>),
}

/// Splits a script into simple commands and the brackets round them.
pub fn split(script: &str) -> Vec<Piece> {
    let (mut pieces, mut words, mut word) = (Vec::new(), Vec::new(), String::new());
    let mut rest = script;
    while let Some(character) = rest.chars().next() {
        rest = &rest[character.len_utf8()..];
        match character {
            '\'' | '"' => {
                let (quoted, after) = rest.split_at(quoted_length(rest, character));
                word.push_str(quoted);
                rest = after.get(1..).unwrap_or_default();
            }
            '\\' if rest.starts_with('\n') => rest = &rest[1..],
            '\\' if rest.starts_with([' ', '"', '\'', '(', ')', ';']) => {
                word.push_str(&rest[..1]);
                rest = &rest[1..];
            }
            '#' if word.is_empty() => rest = &rest[rest.find('\n').unwrap_or(rest.len())..],
            ' ' | '\t' | '\r' => {
                words.extend((!word.is_empty()).then(|| std::mem::take(&mut word)))
            }
            '\n' | ';' | '&' | '|' | '(' | ')' => {
                words.extend((!word.is_empty()).then(|| std::mem::take(&mut word)));
                if character == '\n' {
                    rest = after_document(&words, rest);
                }
                pieces.push(Piece::Command(std::mem::take(&mut words)));
                pieces.extend((character == '(').then_some(Piece::Open));
                pieces.extend((character == ')').then_some(Piece::Close));
            }
            _ => word.push(character),
        }
    }
    words.extend((!word.is_empty()).then_some(word));
    pieces.push(Piece::Command(words));
    pieces
}

fn quoted_length(text: &str, quote: char) -> usize {
    // A here-document within the quotes may hold quotes of its own.
    let document = text.strip_prefix("$(cat <<").filter(|_| quote == '"');
    let start = document.and_then(|_| text.find("\n)")).unwrap_or(0);

    let mut is_escaped = false;
    let end = text[start..].find(|character| {
        let closes = character == quote && !is_escaped;
        is_escaped = quote == '"' && character == '\\' && !is_escaped;
        closes
    });
    end.map_or(text.len(), |end| start + end)
}

/// Passes the lines of the here-document that a command opens, unless a shell is to run them.
fn after_document<'a>(words: &[String], rest: &'a str) -> &'a str {
    let opening = words.iter().position(|word| word.starts_with("<<") && !word.starts_with("<<<"));
    let Some(opening) = opening.filter(|_| !SHELLS.contains(&name_of(&words[0]))) else {
        return rest;
    };
    let labels = words[opening..].iter().map(|word| word.trim_start_matches(['<', '-']));
    let Some(label) = labels.take(2).find(|label| !label.is_empty()) else { return rest };

    let mut length = 0;
    for line in rest.split_inclusive('\n') {
        length += line.len();
        if line.trim() == label {
            break;
        }
    }
    &rest[length..]
}

pub fn name_of(program: &str) -> &str {
    let name = program.rsplit(['/', '\\']).next().unwrap_or(program);
    name.strip_suffix(".exe").unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use crate::repository::intent::Intent;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_commit_is_noticed_whatever_follows_it(
            rest in r#"(git |cd |-C |-m |sh -c |<<|\$\(cat <<|EOF|é|[ \n"'\\();&#=-]){0,24}"#,
        ) {
            let intent = Intent::of(&format!("git commit -q; {rest}"), "/shop".as_ref());
            prop_assert_eq!(intent.committing_in[0].to_str(), Some("/shop"));
        }
    }
}
