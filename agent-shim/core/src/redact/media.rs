//! Images, sound, video and documents in base64.

use super::looks;
use super::scan::is_base64;

/// PNG, JPEG, GIF, RIFF, PDF, TIFF, icons, MP3, Ogg, FLAC, WebM and ZIP, which office files are.
#[rustfmt::skip]
const STARTS: &[&str] = &[
    "iVBORw0KGgo", "/9j/", "R0lGOD", "UklGR", "JVBERi0", "SUkqA", "TU0AK", "AAABAA", "SUQz", "//uQ",
    "T2dnUw", "ZkxhQw", "GkXfo", "UEsDB",
];
/// `base64` and MIME wrap their lines at 76 characters, OpenSSL at 64.
const MIN_WRAPPED_LINE: usize = 60;

pub fn starts(text: &[u8]) -> bool {
    // MP4, HEIC and AVIF have `ftyp` after a length.
    let is_box = text.starts_with(b"AAAA") && text.get(6..10) == Some(b"Z0eX");
    is_box || STARTS.iter().any(|start| text.starts_with(start.as_bytes()))
}

/// The length of the base64 that `text` starts with, over wrapped lines.
pub fn length(text: &[u8]) -> usize {
    let (mut start, mut end) = (0, 0);
    loop {
        let line = text[start..].iter().take_while(|byte| is_base64(**byte)).count();
        let gap = match text[start + line..] {
            [b'\r', b'\n', ..] => 2,
            [b'\n', ..] => 1,
            _ => 0,
        };
        let is_full = line >= MIN_WRAPPED_LINE;
        let is_last = line > 0 && line % 4 == 0 && looks::not_words(&text[start..start + line]);
        if start == 0 || is_full || is_last {
            end = start + line;
        }
        if gap == 0 || !is_full && start > 0 {
            return end;
        }
        start += line + gap;
    }
}
