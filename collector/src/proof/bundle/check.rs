//! Verifies a bundle with nothing but public keys.

use std::io::{BufRead, Read};

use anyhow::{Context, bail, ensure};
use sha2::{Digest, Sha256};

use super::{Evidence, Header, Line, VERSION, message};
use crate::base::text::strip_bom;
use crate::log::content;
use crate::proof::Trusted;
use crate::proof::links::Batch;

/// A record's content, with every byte of it escaped, is less than this.
const MAX_LINE_BYTES: u64 = 128 << 20;

pub struct Checked {
    pub header: Header,
    pub records: u64,
    pub without_content: u64,
    pub problems: Vec<String>,
}

/// An error means that the file is no bundle at all, or stops short of its signature.
pub fn check(mut file: impl BufRead, trusted: &Trusted) -> anyhow::Result<Checked> {
    let (mut digest, mut number) = (Sha256::new(), 0);
    // Returns the next line, and the digest of those before it.
    let mut next = || -> anyhow::Result<Option<(Line, Sha256)>> {
        let mut text = String::new();
        while text.trim().is_empty() {
            number += 1;
            if file.by_ref().take(MAX_LINE_BYTES).read_line(&mut text)? == 0 {
                return Ok(None);
            }
        }
        // Mail and version control may add a byte-order mark or change the line ends.
        let text = strip_bom(&text).trim();
        let line = serde_json::from_str(text).ok();
        let line = line.with_context(|| format!("line {number} is not a line of a bundle"))?;
        let before = digest.clone();
        digest.update(format!("{text}\n"));
        Ok(Some((line, before)))
    };
    let Some((Line::Bundle(header), _)) = next()? else { bail!("it does not start as a bundle") };
    ensure!(header.v == VERSION, "it was made by a newer Hooktrail");
    let mut checked = Checked { header, records: 0, without_content: 0, problems: Vec::new() };
    let mut batch = None;
    let (end, digest) = loop {
        match next()?.context("it is cut short: the signature at its end is missing")? {
            (Line::Batch(next), _) => batch = Some(next).filter(Batch::is_whole),
            (Line::Record(evidence), _) => checked.record(&evidence, batch.as_ref()),
            (Line::End(end), digest) => break (end, digest.finalize()),
            (Line::Bundle(_), _) => bail!("it has a second header"),
        }
    };
    ensure!(next()?.is_none(), "lines were added after its signature");
    let message = message(&digest, end.records, &end.unproven);
    if let Err(distrust) = trusted.check(&end.public_key, &message, &end.signature) {
        checked.problems.push(format!("the bundle {distrust}"));
    } else if let Err(distrust) = checked.header.checkpoint.check(trusted) {
        checked.problems.push(format!("its checkpoint {distrust}"));
    }
    let left_out = |id| format!("record {id}: left out, because it did not match the chain");
    checked.problems.extend(end.unproven.iter().map(left_out));
    Ok(checked)
}

impl Checked {
    fn record(&mut self, Evidence { facts, content, .. }: &Evidence, batch: Option<&Batch>) {
        self.records += 1;
        self.without_content += u64::from(content.is_none());
        let content_fits = content.as_ref().is_none_or(|content| {
            let salt = content.salt.as_slice().try_into();
            salt.is_ok_and(|salt| {
                facts.content_digest == content::digest(salt, content.json.as_bytes())
            })
        });
        if batch.and_then(|batch| batch.leaf(facts.id)) != Some(&facts.leaf()) {
            self.problems.push(format!("record {}: its facts or its batch were changed", facts.id));
        } else if !content_fits {
            self.problems.push(format!("record {}: its content was changed", facts.id));
        }
    }
}
