//! The shims' bytes and checksums. Anybody may ask for them, so each file is read and hashed once,
//! and all downloads share that copy.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use anyhow::{Context, ensure};
use axum::body::Bytes;
use sha2::{Digest, Sha256};

use super::folder::{self, CHECKSUMS, Shim};
use crate::base::text::strip_bom;

/// A release's shim has 5 MB, and a debug build ten times that.
const MAX_SHIM_BYTES: u64 = 128 << 20;

pub struct Files {
    folder: Option<PathBuf>,
    /// By the shim's name.
    loaded: Mutex<HashMap<String, Loaded>>,
}

#[derive(Clone)]
struct Loaded {
    source: Source,
    bytes: Bytes,
    digest: String,
}

/// Differs once a shim has been replaced.
#[derive(Clone, PartialEq)]
struct Source {
    path: PathBuf,
    bytes: u64,
    modified: SystemTime,
}

impl Files {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, loaded: Mutex::default() }
    }

    pub fn content(&self, name: &str) -> anyhow::Result<Option<Bytes>> {
        let shims = folder::shims(self.folder.as_deref());
        let shim = shims.iter().find(|shim| shim.name == name);
        shim.map(|shim| Ok(self.load(shim)?.bytes)).transpose()
    }

    /// As `sha256sum` prints them. A release's own checksum comes first, so that a shim which was
    /// damaged on its way to this collector is refused too.
    pub fn checksums(&self) -> anyhow::Result<String> {
        let line = |shim: &Shim| {
            let digest = match released_digest(&shim.path) {
                Some(digest) => digest,
                None => self.load(shim)?.digest,
            };
            Ok(format!("{digest}  {}\n", shim.name))
        };
        folder::shims(self.folder.as_deref()).iter().map(line).collect()
    }

    fn load(&self, shim: &Shim) -> anyhow::Result<Loaded> {
        let unreadable = || format!("cannot read {}", shim.path.display());
        let metadata = fs::metadata(&shim.path).with_context(unreadable)?;
        let source = Source {
            path: shim.path.clone(),
            bytes: metadata.len(),
            modified: metadata.modified()?,
        };
        ensure!(source.bytes <= MAX_SHIM_BYTES, "{} is over 128 MiB", shim.path.display());

        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = loaded.get(&shim.name).filter(|known| known.source == source) {
            return Ok(known.clone());
        }

        let bytes = Bytes::from(fs::read(&shim.path).with_context(unreadable)?);
        let fresh = Loaded { source, digest: hex::encode(Sha256::digest(&bytes)), bytes };
        loaded.insert(shim.name.clone(), fresh.clone());
        Ok(fresh)
    }
}

fn released_digest(shim: &Path) -> Option<String> {
    let sums = fs::read_to_string(shim.with_file_name(CHECKSUMS)).ok()?;
    strip_bom(&sums).lines().find_map(|line| {
        let (digest, name) = line.trim().split_once(' ')?;
        let is_digest = hex::decode(digest).is_ok_and(|bytes| bytes.len() == Sha256::output_size());

        // A `*` says that the file was read as binary.
        let names_shim = shim.ends_with(name.trim_start_matches([' ', '*']));
        (is_digest && names_shim).then(|| digest.to_ascii_lowercase())
    })
}
