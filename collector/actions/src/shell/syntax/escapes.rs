//! The backslash escapes of `$'…'`.

use std::iter::Peekable;
use std::str::Chars;

pub(super) fn decode(text: &str) -> String {
    let mut bytes = Vec::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        if character == '\\' {
            escape(&mut characters, &mut bytes);
        } else {
            push(character, &mut bytes);
        }
    }

    // Bash keeps its strings as C does, so a zero ends one.
    let before_zero = bytes.split(|byte| *byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(before_zero).into_owned()
}

fn escape(characters: &mut Peekable<Chars>, bytes: &mut Vec<u8>) {
    if let Some(code) = number(characters, 8, 3) {
        return bytes.push(code as u8);
    }
    let Some(letter) = characters.next() else { return bytes.push(b'\\') };

    let byte = match letter {
        'a' => Some(0x07),
        'b' => Some(0x08),
        'e' | 'E' => Some(0x1b),
        'f' => Some(0x0c),
        'n' => Some(b'\n'),
        'r' => Some(b'\r'),
        't' => Some(b'\t'),
        'v' => Some(0x0b),
        '\\' | '\'' | '"' | '?' => Some(letter as u8),
        'c' => characters.next_if(char::is_ascii).map(|control| control as u8 & 0x1f),
        'x' => number(characters, 16, 2).map(|code| code as u8),
        'u' | 'U' => match number(characters, 16, if letter == 'u' { 4 } else { 8 }) {
            Some(code) => {
                return push(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER), bytes);
            }
            None => None,
        },
        _ => None,
    };
    bytes.push(byte.unwrap_or(b'\\'));
    if byte.is_none() {
        push(letter, bytes);
    }
}

fn number(characters: &mut Peekable<Chars>, radix: u32, most_digits: usize) -> Option<u32> {
    let digits = std::iter::from_fn(|| characters.next_if(|next| next.is_digit(radix)));
    let digits = digits.take(most_digits).filter_map(|digit| digit.to_digit(radix));
    digits.reduce(|number, digit| number * radix + digit)
}

fn push(character: char, bytes: &mut Vec<u8>) {
    bytes.extend(character.encode_utf8(&mut [0; 4]).bytes());
}
