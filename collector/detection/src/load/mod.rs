//! From rule files to a set. A rule with an error is left out, and the others load.

mod builder;
mod document;
mod files;

use std::fmt;
use std::path::Path;

pub(crate) use document::Document;

use crate::RuleSet;
use builder::Builder;
use files::Files;

const CATALOGUE: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/catalogue.rs"));

/// The text of a rule file.
#[derive(Clone, Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub file: String,
    /// None if the file could not be read.
    pub line: Option<usize>,
    pub cause: String,
}

pub struct Loaded {
    pub rules: RuleSet,
    /// With any, the set lacks rules that were meant to be in it.
    pub errors: Vec<Problem>,
    /// Of rules that load and may not do what their authors hope.
    pub warnings: Vec<Problem>,
}

impl RuleSet {
    /// The catalogue, and the team's rules in these folders or files.
    pub fn load(paths: &[impl AsRef<Path>]) -> Loaded {
        let mut files = Files::default();
        paths.iter().for_each(|path| files.add(path.as_ref(), 0));

        let mut loaded = Self::from_sources(&files.sources);
        loaded.errors.splice(..0, files.errors);
        loaded
    }

    /// The catalogue, and the team's rules in these texts.
    pub fn from_sources(sources: &[Source]) -> Loaded {
        let mut builder = Builder::default();
        for (name, text) in CATALOGUE {
            builder
                .add(&Source { name: format!("built-in/{name}"), text: (*text).to_owned() }, true);
        }
        builder.join_correlations();

        sources.iter().for_each(|source| builder.add(source, false));
        builder.finish()
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.line {
            Some(line) => write!(formatter, "{}:{line}: {}", self.file, self.cause),
            None => write!(formatter, "{}: {}", self.file, self.cause),
        }
    }
}
