//! Reads one JSON object, however odd, with bounded depth and a bounded number of values.
//!
//! serde_json reads what is ordinary. Whatever it refuses, or would need gigabytes for, goes to a
//! lenient reader that mends strings and leaves a cut marker in place of what is too deep or many.

use serde_json::{Map, Value};

use super::fields;
use crate::redact::marker::Marker;

/// The most containers round any value, the event itself included.
pub const MAX_DEPTH: usize = 48;
/// The most values read in one top-level field, and in the whole event.
const MAX_FIELD_VALUES: usize = 100_000;
const MAX_VALUES: usize = 400_000;

/// Says where and why, and never quotes the input.
#[derive(Debug, thiserror::Error)]
#[error("{problem} at byte {offset}")]
pub struct ParseError {
    problem: &'static str,
    offset: usize,
}

pub fn parse(input: &[u8]) -> Result<Value, ParseError> {
    let input = input.strip_prefix(crate::text::BOM.as_bytes()).unwrap_or(input);
    if memchr::memchr_iter(b',', input).count() < MAX_FIELD_VALUES
        && let Ok(value @ Value::Object(_)) = serde_json::from_slice(input)
        && fits(&value, MAX_DEPTH)
    {
        return Ok(value);
    }
    let mut reader = Reader { input, at: 0, values: 0, allowed: MAX_VALUES };
    match reader.peek() {
        Some(b'{') => {}
        Some(_) => return Err(reader.error("expected a JSON object")),
        None => return Err(reader.error("the input is empty")),
    }
    let value = reader.object(1)?;
    match reader.peek() {
        None => Ok(value),
        Some(_) => Err(reader.error("more follows the object")),
    }
}

fn fits(value: &Value, depth: usize) -> bool {
    match value {
        Value::Array(items) => depth > 0 && items.iter().all(|item| fits(item, depth - 1)),
        Value::Object(map) => depth > 0 && map.values().all(|item| fits(item, depth - 1)),
        _ => true,
    }
}

struct Reader<'a> {
    input: &'a [u8],
    at: usize,
    values: usize,
    allowed: usize,
}

impl<'a> Reader<'a> {
    fn error(&self, problem: &'static str) -> ParseError {
        let ended = self.at >= self.input.len() && self.at > 0;
        let problem = if ended { "the input ends early" } else { problem };
        ParseError { problem, offset: self.at.min(self.input.len()) }
    }

    fn peek(&mut self) -> Option<u8> {
        while matches!(self.input.get(self.at), Some(b' ' | b'\t' | b'\r' | b'\n' | 0)) {
            self.at += 1;
        }
        self.input.get(self.at).copied()
    }

    fn take(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn value(&mut self, depth: usize) -> Result<Value, ParseError> {
        self.values += 1;
        match self.peek() {
            Some(b'{' | b'[') if depth >= MAX_DEPTH => self.skip(),
            Some(b'{') => self.object(depth + 1),
            Some(b'[') => self.array(depth + 1),
            Some(b'"') => Ok(unescape(self.string()?).into()),
            _ => self.scalar(),
        }
    }

    fn object(&mut self, depth: usize) -> Result<Value, ParseError> {
        self.at += 1;
        let (mut map, mut dropped) = (Map::new(), 0);
        while !self.take(b'}') {
            if (!map.is_empty() || dropped > 0) && !self.take(b',') {
                return Err(self.error("expected a comma or a closing brace"));
            }
            if self.peek() != Some(b'"') {
                return Err(self.error("expected a key"));
            }
            let key = unescape(self.string()?);
            if !self.take(b':') {
                return Err(self.error("expected a colon"));
            }
            if depth == 1 {
                self.allowed = MAX_VALUES.min(self.values + MAX_FIELD_VALUES);
            }
            // Padding must not push out an id or a command.
            if self.values < self.allowed || (depth <= 2 && fields::is_essential(&key)) {
                map.insert(key, self.value(depth)?);
            } else {
                self.skip()?;
                dropped += 1;
            }
        }
        if dropped > 0 {
            map.insert(Marker::CutItems(dropped).to_string(), Value::Null);
        }
        Ok(Value::Object(map))
    }

    fn array(&mut self, depth: usize) -> Result<Value, ParseError> {
        self.at += 1;
        let (mut items, mut dropped) = (Vec::new(), 0);
        while !self.take(b']') {
            if (!items.is_empty() || dropped > 0) && !self.take(b',') {
                return Err(self.error("expected a comma or a closing bracket"));
            }
            if self.values < self.allowed {
                items.push(self.value(depth)?);
            } else {
                self.pass_over()?;
                dropped += 1;
            }
        }
        if dropped > 0 {
            items.push(Marker::CutItems(dropped).to_string().into());
        }
        Ok(Value::Array(items))
    }

    /// The bytes between the quotes.
    fn string(&mut self) -> Result<&'a [u8], ParseError> {
        self.at += 1;
        let start = self.at;
        loop {
            let rest = self.input.get(self.at..).unwrap_or_default();
            let Some(offset) = memchr::memchr2(b'"', b'\\', rest) else {
                self.at = self.input.len();
                return Err(self.error("a string is not closed"));
            };
            self.at += offset + 1;
            if rest[offset] == b'"' {
                return Ok(&self.input[start..self.at - 1]);
            }
            self.at += 1;
        }
    }

    fn word(&mut self) -> Result<&'a [u8], ParseError> {
        let rest = &self.input[self.at..];
        let in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
        let length = rest.iter().take_while(in_word).count();
        if length == 0 {
            return Err(self.error("expected a value"));
        }
        self.at += length;
        Ok(&rest[..length])
    }

    fn scalar(&mut self) -> Result<Value, ParseError> {
        let word = self.word()?;
        serde_json::from_slice(word).or_else(|_| {
            // A number that no f64 holds is kept as it was written.
            let text = String::from_utf8_lossy(word);
            text.parse::<f64>().map(|_| text.into()).map_err(|_| self.error("expected a value"))
        })
    }

    fn skip(&mut self) -> Result<Value, ParseError> {
        let start = self.at;
        self.pass_over()?;
        Ok(Marker::CutBytes(self.at - start).to_string().into())
    }

    /// Passes one value by counting brackets, so that depth costs no stack.
    fn pass_over(&mut self) -> Result<(), ParseError> {
        let mut open = 0_usize;
        loop {
            match self.peek() {
                Some(b'"') => drop(self.string()?),
                Some(b'{' | b'[') => (open, self.at) = (open + 1, self.at + 1),
                Some(b'}' | b']') if open > 0 => (open, self.at) = (open - 1, self.at + 1),
                Some(b',' | b':') if open > 0 => self.at += 1,
                _ => drop(self.word()?),
            }
            if open == 0 {
                return Ok(());
            }
        }
    }
}

fn unescape(raw: &[u8]) -> String {
    let raw = String::from_utf8_lossy(raw);
    let (mut text, mut rest) = (String::with_capacity(raw.len()), &*raw);
    while let Some(at) = rest.find('\\') {
        text.push_str(&rest[..at]);
        rest = &rest[at..];
        let (character, length) = match (rest.as_bytes().get(1), code_unit(rest)) {
            (_, Some(unit)) => {
                let units = [unit].into_iter().chain(code_unit(&rest[6..]));
                let decoded = char::decode_utf16(units).next().and_then(Result::ok);
                decoded.map_or((char::REPLACEMENT_CHARACTER, 6), |it| (it, 6 * it.len_utf16()))
            }
            (Some(b'n'), _) => ('\n', 2),
            (Some(b't'), _) => ('\t', 2),
            (Some(b'r'), _) => ('\r', 2),
            (Some(b'b'), _) => ('\u{8}', 2),
            (Some(b'f'), _) => ('\u{c}', 2),
            (Some(&byte @ (b'"' | b'\\' | b'/')), _) => (char::from(byte), 2),
            _ => ('\\', 1),
        };
        text.push(character);
        rest = &rest[length..];
    }
    text + rest
}

fn code_unit(text: &str) -> Option<u16> {
    u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok()
}
