//! The last guard against hiding code: whatever a rule thought, a secret in a command ends at the
//! first operator or substitution that the shell itself would act on.

use std::ops::Range;

const MAX_NESTING: usize = 64;

/// Shortens each of `ranges`, which are in the order of their starts.
pub fn stop_at_code<'a>(text: &[u8], ranges: impl Iterator<Item = &'a mut Range<usize>>) {
    let mut code = Code { text, at: 0, open: Vec::new(), heredoc: None }.peekable();
    for range in ranges {
        while code.next_if(|at| *at < range.start).is_some() {}
        range.end = code.peek().map_or(range.end, |at| range.end.min(*at));
    }
}

/// Yields the position of each operator and substitution.
struct Code<'a> {
    text: &'a [u8],
    at: usize,
    /// The double quotes and brackets that are open.
    open: Vec<u8>,
    /// The word that ends the here-document that starts on the next line.
    heredoc: Option<&'a [u8]>,
}

impl Iterator for Code<'_> {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        loop {
            let (at, quoted) = (self.at, self.open.last() == Some(&b'"'));
            self.at += 1;
            match self.text.get(at..)? {
                [] => return None,
                [b'\\', ..] => self.at += 1,
                [b'`', ..] => return Some(at),
                [b'$', b'(', ..] => {
                    self.enter(b'(');
                    return Some(at);
                }
                [b'"', ..] if quoted => drop(self.open.pop()),
                _ if quoted => {}
                [b'"', ..] => self.enter(b'"'),
                [b')', ..] => drop(self.open.pop()),
                [b'\'', ..] => self.at = self.next_of(b'\'') + 1,
                [b' ' | b'\n', b'#', ..] if self.heredoc.is_none() => self.at = self.next_of(b'\n'),
                [b'<', b'<', b'<', ..] => self.at += 2,
                [b'<', b'<', rest @ ..] => {
                    let mut words =
                        rest[..rest.len().min(64)].split(|it| b" -'\"\\\n;|&)".contains(it));
                    self.heredoc = words.find(|word| !word.is_empty());
                }
                [b'\n', ..] => self.pass_heredoc(),
                [b';' | b'&' | b'|', ..] => return Some(at),
                _ => {}
            }
        }
    }
}

impl Code<'_> {
    fn enter(&mut self, opening: u8) {
        if self.open.len() < MAX_NESTING {
            self.open.push(opening);
        }
    }

    fn next_of(&self, byte: u8) -> usize {
        memchr::memchr(byte, &self.text[self.at..]).map_or(self.text.len(), |it| self.at + it)
    }

    fn pass_heredoc(&mut self) {
        let Some(last) = self.heredoc.take() else { return };
        while self.at < self.text.len() {
            let line = &self.text[self.at..self.next_of(b'\n')];
            self.at += line.len() + 1;
            if line.trim_ascii() == last {
                return;
            }
        }
    }
}
