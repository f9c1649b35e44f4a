//! A record's content: its JSON, salted and compressed.
//!
//! Stored as one format byte, the salt, and a zstd frame. The salt goes when the content goes, so
//! the digest that stays behind cannot confirm a guess.

use std::cell::RefCell;
use std::io;

use sha2::{Digest, Sha256};
use zstd::bulk::{Compressor, Decompressor};

use super::chain::Hash;

pub const SALT_BYTES: usize = 16;
pub type Salt = [u8; SALT_BYTES];

/// Says which dictionary a frame needs. A better dictionary is a new file and a new number.
const FORMAT: u8 = 1;
const DICTIONARY: &[u8] = include_bytes!("dictionary-1.txt");
const LEVEL: i32 = 3;
/// A frame that claims more than this is damaged.
const MAX_BYTES: usize = hooktrail_core::wire::MAX_BATCH_BYTES;

thread_local! {
    static COMPRESSOR: RefCell<Compressor<'static>> =
        RefCell::new(Compressor::with_dictionary(LEVEL, DICTIONARY).expect("a valid dictionary"));
    static DECOMPRESSOR: RefCell<Decompressor<'static>> =
        RefCell::new(Decompressor::with_dictionary(DICTIONARY).expect("a valid dictionary"));
}

pub struct Content {
    pub salt: Salt,
    pub json: Vec<u8>,
}

pub fn digest(salt: &Salt, json: &[u8]) -> Hash {
    Sha256::new().chain_update(salt).chain_update(json).finalize().into()
}

pub fn pack(salt: &Salt, json: &[u8]) -> Vec<u8> {
    let frame = COMPRESSOR.with_borrow_mut(|compressor| compressor.compress(json));
    [&[FORMAT], salt.as_slice(), &frame.expect("compressing into memory succeeds")].concat()
}

/// So much of a stored value is enough for [`unpacked_size`].
pub const HEAD_BYTES: usize = 1 + SALT_BYTES + 18;

/// There is none if the value is damaged.
pub fn unpacked_size(head: &[u8]) -> Option<usize> {
    let size = zstd::zstd_safe::get_frame_content_size(head.get(1 + SALT_BYTES..)?).ok()??;
    usize::try_from(size).ok().filter(|size| *size <= MAX_BYTES)
}

pub fn unpack(stored: &[u8]) -> io::Result<Content> {
    let damaged = || io::Error::new(io::ErrorKind::InvalidData, "the content is damaged");
    let rest = stored.strip_prefix(&[FORMAT]).ok_or_else(damaged)?;
    let (salt, frame) = rest.split_first_chunk().ok_or_else(damaged)?;
    let size = unpacked_size(stored).ok_or_else(damaged)?;
    let json = DECOMPRESSOR.with_borrow_mut(|decompressor| decompressor.decompress(frame, size))?;
    Ok(Content { salt: *salt, json })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn content_comes_back_whole_and_damage_is_an_error() {
        let json = b"{\"stdout\":\"nul\0byte\"}";
        let stored = pack(&[7; SALT_BYTES], json);
        let content = unpack(&stored).unwrap();
        assert_eq!((content.salt, content.json.as_slice()), ([7; SALT_BYTES], json.as_slice()));
        assert_eq!(unpacked_size(&stored[..HEAD_BYTES]), Some(json.len()));
        assert!((0..stored.len()).all(|length| unpack(&stored[..length]).is_err()));
    }
}
