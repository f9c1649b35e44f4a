//! An administrator's own patterns and exceptions, each compiled only when it is first needed.

use std::sync::OnceLock;

use regex_automata::meta::Regex;
use regex_automata::util::syntax;
use regex_syntax::hir::literal::{ExtractKind, Extractor};
use serde::{Deserialize, Serialize};

use super::scan::Scan;

const MAX_COMPILED_BYTES: usize = 1 << 20;
const MAX_KEYWORDS: usize = 16;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pattern {
    /// The kind in its markers.
    pub name: String,
    /// If it has a group named `secret`, only that is replaced.
    pub regex: String,
    /// In lower case. Every match holds one of them; with none, every text is searched.
    pub keywords: Vec<String>,
}

impl Pattern {
    pub fn new(name: String, regex: String) -> Self {
        let ends = [ExtractKind::Prefix, ExtractKind::Suffix];
        let keywords = ends.into_iter().find_map(|end| keywords(&regex, end)).unwrap_or_default();
        Self { name, regex, keywords }
    }
}

fn keywords(regex: &str, end: ExtractKind) -> Option<Vec<String>> {
    let tree = syntax::parse_with(regex, &dialect()).ok()?;
    let literals = Extractor::new().kind(end).limit_class(4).extract(&tree);
    let lower = |bytes: &[u8]| String::from_utf8(bytes.to_ascii_lowercase()).ok();
    let words = literals.literals()?.iter().map(|literal| lower(literal.as_bytes()));
    let mut words: Vec<_> = words.collect::<Option<_>>()?;
    words.sort();
    words.dedup();
    (words.len() <= MAX_KEYWORDS && words.iter().all(|word| word.len() >= 2)).then_some(words)
}

fn dialect() -> syntax::Config {
    syntax::Config::new().unicode(false).utf8(false).multi_line(true).crlf(true)
}

fn compile(regex: &str) -> Result<Regex, String> {
    let limits = Regex::config().nfa_size_limit(Some(MAX_COMPILED_BYTES)).utf8_empty(false);
    Regex::builder().syntax(dialect()).configure(limits).build(regex).map_err(|error| {
        match error.syntax_error() {
            Some(regex_syntax::Error::Parse(error)) => error.kind().to_string(),
            Some(regex_syntax::Error::Translate(error)) => error.kind().to_string(),
            _ => "it is too large".to_owned(),
        }
    })
}

/// Why a regular expression cannot be a pattern or an exception.
pub(crate) fn check(regex: &str) -> Result<(), String> {
    let problem = match compile(regex) {
        Ok(compiled) if compiled.is_match("") => "it matches the empty text".to_owned(),
        Ok(_) => return Ok(()),
        Err(problem) => problem,
    };
    Err(format!("bad regular expression: {problem}"))
}

pub(super) struct Custom {
    patterns: Vec<(Pattern, OnceLock<Option<Regex>>)>,
    exceptions: Vec<(String, OnceLock<Option<Regex>>)>,
}

impl Custom {
    pub fn new(patterns: &[Pattern], exceptions: &[String]) -> Self {
        let named = |pattern: &Pattern| match super::marker::is_kind(&pattern.name) {
            true => pattern.clone(),
            false => Pattern { name: super::kinds::SECRET.to_owned(), ..pattern.clone() },
        };
        Self {
            patterns: patterns.iter().map(|it| (named(it), OnceLock::new())).collect(),
            exceptions: exceptions.iter().map(|it| (it.clone(), OnceLock::new())).collect(),
        }
    }

    pub fn find<'a>(&'a self, scan: &mut Scan<'a>) {
        if self.patterns.is_empty() {
            return;
        }
        let lower = scan.string.to_ascii_lowercase();
        for (pattern, compiled) in &self.patterns {
            let keywords = &pattern.keywords;
            if !keywords.is_empty() && !keywords.iter().any(|word| lower.contains(word.as_str())) {
                continue;
            }
            // A newer collector may accept what we cannot compile; then the whole text goes.
            let Some(regex) = compiled.get_or_init(|| compile(&pattern.regex).ok()) else {
                scan.add_by_format(0..scan.text.len(), super::kinds::UNCHECKED);
                continue;
            };
            for groups in regex.captures_iter(scan.text) {
                if let Some(span) = groups.get_group_by_name("secret").or(groups.get_group(0)) {
                    scan.add(span.range(), &pattern.name);
                }
            }
        }
    }

    pub fn has_kind(&self, kind: &str) -> bool {
        self.patterns.iter().any(|(pattern, _)| pattern.name == kind)
    }

    /// An exception must match the whole value, so that no secret can hide beside a harmless one.
    pub fn excepts(&self, value: &str) -> bool {
        self.exceptions.iter().any(|(regex, compiled)| {
            let whole = compiled.get_or_init(|| compile(&format!(r"\A(?:{regex})\z")).ok());
            whole.as_ref().is_some_and(|whole| whole.is_match(value))
        })
    }
}
