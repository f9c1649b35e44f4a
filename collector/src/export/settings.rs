//! An `[[export]]` section.

use std::num::NonZeroU32;
use std::path::PathBuf;

use hooktrail_core::words;
use serde::Deserialize;
use url::Url;

use crate::base::values::{Secret, Span, under_home};
use crate::outbound::{Authorities, Headers, Options};
use crate::query::filter::Filter;

/// Long enough for a shim to have sent the transcript's account of a call.
const DEFAULT_DELAY: Span = Span::seconds(10);
const DEFAULT_KEEP: Span = Span::seconds(7 * 86_400);
const DEFAULT_FILE_MB: u32 = 100;

words! {
    pub enum Kind {
        Otlp = "otlp",
        Splunk = "splunk",
        File = "file",
    }
}

words! {
    pub enum Format {
        Hooktrail = "hooktrail",
        Ocsf = "ocsf",
    }
}

words! {
    pub enum Part {
        Events = "events",
        ToolCalls = "tool-calls",
        HookRuns = "hook-runs",
        Findings = "findings",
        Audit = "audit",
        OtherRecords = "other-records",
    }
}

words! {
    pub enum Start {
        Beginning = "beginning",
        Now = "now",
    }
}

#[derive(Clone, Deserialize)]
#[serde(try_from = "Written")]
pub struct Export {
    pub(super) name: String,
    pub(super) kind: Kind,
    pub(super) destination: Destination,
    pub(super) format: Format,
    pub(super) filter: Filter,
    pub(super) include: Vec<Part>,
    /// Payloads, summaries and reasons go out too.
    pub(super) content: bool,
    pub(super) start: Start,
    /// How long after its receipt a record goes out.
    pub(super) delay: Span,
}

#[derive(Clone)]
pub(super) enum Destination {
    Otlp { endpoint: Endpoint, traces: bool },
    Splunk { endpoint: Endpoint, index: Option<String>, sourcetype: Option<String> },
    File(Folder),
}

#[derive(Clone)]
pub(super) struct Endpoint {
    pub url: Url,
    pub options: Options,
}

#[derive(Clone)]
pub(super) struct Folder {
    pub path: PathBuf,
    pub max_file_bytes: u64,
    pub keep: Span,
}

/// A word in any letter case.
#[derive(Deserialize)]
#[serde(bound = "T: std::str::FromStr<Err: std::fmt::Display>")]
struct Word<T>(#[serde(deserialize_with = "crate::base::values::parsed")] T);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    name: String,
    kind: Word<Kind>,
    format: Option<Word<Format>>,
    #[serde(default)]
    filter: Filter,
    include: Option<Vec<Word<Part>>>,
    content: Option<bool>,
    start: Option<Word<Start>>,
    delay: Option<Span>,
    url: Option<Secret>,
    token: Option<Secret>,
    headers: Option<Headers>,
    ca_file: Option<Authorities>,
    traces: Option<bool>,
    index: Option<String>,
    sourcetype: Option<String>,
    path: Option<PathBuf>,
    max_file_mb: Option<NonZeroU32>,
    keep: Option<Span>,
}

impl TryFrom<Written> for Export {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let plain = |it: char| it.is_ascii_alphanumeric() || it == '-' || it == '_';
        if !(1..=64).contains(&written.name.len()) || !written.name.chars().all(plain) {
            return Err("name must be 1 to 64 letters, digits, - and _".to_owned());
        }
        if written.filter.uses_relative_time() {
            return Err("filter has a relative time, which would drop a backlog in silence; \
                        give a date, or start = \"now\""
                .to_owned());
        }
        written.check_keys()?;
        let words = |parts: Vec<Word<Part>>| parts.into_iter().map(|part| part.0).collect();
        Ok(Self {
            destination: written.destination()?,
            // It names files, and some file systems ignore letter case.
            name: written.name.to_ascii_lowercase(),
            kind: written.kind.0,
            format: written.format.map_or(Format::Hooktrail, |format| format.0),
            filter: written.filter,
            include: written.include.map_or(Part::ALL.to_vec(), words),
            content: written.content.unwrap_or(true),
            start: written.start.map_or(Start::Beginning, |start| start.0),
            delay: written.delay.unwrap_or(DEFAULT_DELAY),
        })
    }
}

impl Written {
    fn check_keys(&self) -> Result<(), String> {
        let kind = self.kind.0;
        let keys = [
            ("url", self.url.is_some(), kind != Kind::File),
            ("token", self.token.is_some(), kind != Kind::File),
            ("headers", self.headers.is_some(), kind != Kind::File),
            ("ca_file", self.ca_file.is_some(), kind != Kind::File),
            ("traces", self.traces.is_some(), kind == Kind::Otlp),
            ("index", self.index.is_some(), kind == Kind::Splunk),
            ("sourcetype", self.sourcetype.is_some(), kind == Kind::Splunk),
            ("path", self.path.is_some(), kind == Kind::File),
            ("max_file_mb", self.max_file_mb.is_some(), kind == Kind::File),
            ("keep", self.keep.is_some(), kind == Kind::File),
        ];
        match keys.iter().find(|(_, given, fits)| *given && !fits) {
            Some((key, ..)) => Err(format!("{key} is not a setting of the kind \"{kind}\"")),
            None => Ok(()),
        }
    }

    fn destination(&self) -> Result<Destination, String> {
        Ok(match self.kind.0 {
            Kind::Otlp => Destination::Otlp {
                endpoint: self.endpoint("Bearer")?,
                traces: self.traces.unwrap_or(true),
            },
            Kind::Splunk if self.token.is_none() => return Err("token is missing".to_owned()),
            Kind::Splunk => Destination::Splunk {
                endpoint: self.endpoint("Splunk")?,
                index: self.index.clone(),
                sourcetype: self.sourcetype.clone(),
            },
            Kind::File => Destination::File(Folder {
                path: under_home(
                    self.path.as_ref().ok_or("path is missing: the folder for the files")?,
                ),
                max_file_bytes: u64::from(self.max_file_mb.map_or(DEFAULT_FILE_MB, u32::from))
                    * 1_000_000,
                keep: self.keep.unwrap_or(DEFAULT_KEEP),
            }),
        })
    }

    fn endpoint(&self, token_scheme: &str) -> Result<Endpoint, String> {
        let url = Url::parse(self.url.as_ref().ok_or("url is missing")?.expose()).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("url must start with https:// or http://")?;

        let headers = self.headers.clone().unwrap_or_default();
        let headers = headers.with_token(token_scheme, self.token.as_ref())?;
        Ok(Endpoint { url, options: Options { authorities: self.ca_file.clone(), headers } })
    }
}

impl Export {
    pub(super) fn includes(&self, part: Part) -> bool {
        self.include.contains(&part)
    }
}

impl Destination {
    /// Without a URL's path and query, which may hold a secret.
    pub fn describe(&self) -> String {
        match self {
            Self::Otlp { endpoint, .. } | Self::Splunk { endpoint, .. } => {
                endpoint.url.origin().ascii_serialization()
            }
            Self::File(folder) => folder.path.display().to_string(),
        }
    }
}
