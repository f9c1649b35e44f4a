//! Making untrusted text fit to keep.

use sha2::{Digest, Sha256};

/// The most bytes in an id, name or code.
pub const MAX_NAME_BYTES: usize = 200;

/// An id, name or code: no control characters, and short. Two long ones stay different.
pub fn name(text: &str) -> String {
    let mut name = text.replace(char::is_control, "\u{fffd}");
    if name.len() > MAX_NAME_BYTES {
        let digest = hex::encode(&Sha256::digest(text)[..8]);
        name.truncate(name.floor_char_boundary(MAX_NAME_BYTES - digest.len() - 1));
        name = format!("{name}~{digest}");
    }
    name
}

/// At most `max_bytes` of the text, with an ellipsis where it was cut.
pub fn shorten(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    format!("{}…", &text[..text.floor_char_boundary(max_bytes)])
}

/// Editors on Windows put this at the start of a file.
pub const BOM: &str = "\u{feff}";

pub fn strip_bom(text: &str) -> &str {
    text.trim_start_matches(BOM)
}

/// 48 bits, which every JSON reader holds exactly.
pub fn digest(bytes: &[u8]) -> u64 {
    Sha256::digest(bytes)[..6].iter().fold(0, |number, byte| number << 8 | u64::from(*byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_names_stay_short_and_different() {
        let (first, second) = (name(&"é".repeat(500)), name(&"é".repeat(501)));
        assert!(first.len() <= MAX_NAME_BYTES);
        assert_ne!(first, second);
        assert_eq!(name(&first), first);
    }
}
