//! Rule files, as people save them.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::{Problem, Source};
use crate::limits::{MAX_FILE_BYTES, MAX_FOLDER_DEPTH, MAX_TOTAL_BYTES};

#[derive(Default)]
pub(super) struct Files {
    pub sources: Vec<Source>,
    pub errors: Vec<Problem>,
    /// Links may lead to one file or folder twice.
    seen: HashSet<PathBuf>,
    bytes: usize,
}

impl Files {
    pub fn add(&mut self, path: &Path, depth: usize) {
        if let Err(error) = self.try_add(path, depth) {
            let file = path.display().to_string();
            self.errors.push(Problem { file, line: None, cause: error.to_string() });
        }
    }

    fn try_add(&mut self, path: &Path, depth: usize) -> io::Result<()> {
        if self.bytes > MAX_TOTAL_BYTES || !self.seen.insert(path.canonicalize()?) {
            return Ok(());
        }
        if !path.is_dir() {
            return self.add_file(path);
        }
        if depth == MAX_FOLDER_DEPTH {
            return Err(io::Error::other(format!("folders nest deeper than {MAX_FOLDER_DEPTH}")));
        }

        let entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
        let mut entries = entries.collect::<io::Result<Vec<_>>>()?;
        entries.sort();
        for entry in entries {
            // Editors, Git and Kubernetes keep their own copies under names that start with a dot.
            let name = entry.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            let is_rule = name.ends_with(".yml") || name.ends_with(".yaml");
            if !name.starts_with('.') && (is_rule || entry.is_dir()) {
                self.add(&entry, depth + 1);
            }
        }
        Ok(())
    }

    fn add_file(&mut self, path: &Path) -> io::Result<()> {
        // Opening a pipe would wait for ever.
        if !path.is_file() {
            return Err(io::Error::other("it is not a plain file"));
        }
        let mut bytes = Vec::new();
        File::open(path)?.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;

        self.bytes += bytes.len();
        if bytes.len() > MAX_FILE_BYTES {
            return Err(io::Error::other("the file is larger than 1 MiB"));
        } else if self.bytes > MAX_TOTAL_BYTES {
            return Err(io::Error::other("the rule files are larger than 32 MiB together"));
        }

        let text =
            decoded(bytes).ok_or_else(|| io::Error::other("the file is not UTF-8 or UTF-16"))?;
        self.sources.push(Source { name: path.display().to_string(), text });
        Ok(())
    }
}

/// Windows PowerShell writes UTF-16.
fn decoded(bytes: Vec<u8>) -> Option<String> {
    let unit = match bytes[..] {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => return String::from_utf8(bytes).ok(),
    };
    let units = bytes.as_chunks().0.iter().map(|pair| unit(*pair));
    char::decode_utf16(units).collect::<Result<_, _>>().ok()
}
