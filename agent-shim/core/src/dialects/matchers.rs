//! Which tools a hook's matcher selects.

use regex_automata::meta::Regex;
use regex_automata::util::syntax;

use super::{ALL, Installable, MCP_PREFIX, mcp_tool};

/// A longer matcher is not compiled.
const MAX_BYTES: usize = 1_024;
const MAX_COMPILED_BYTES: usize = 1 << 20;

pub enum Matcher {
    Everything,
    Names(Vec<String>),
    Pattern(Regex),
    /// No engine would take it.
    Invalid,
    /// Its agent's engine may take it, and ours does not.
    Unknown,
}

impl Matcher {
    pub fn new(dialect: &dyn Installable, text: &str) -> Self {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-|, ".contains(&byte);
        if text.is_empty() {
            return Self::Everything;
        } else if text.len() > MAX_BYTES {
            return Self::Unknown;
        } else if dialect.configuration().has_exact_matchers && text.bytes().all(is_plain) {
            return Self::Names(
                text.split(['|', ',']).map(|name| name.trim().to_owned()).collect(),
            );
        }

        let mut builder = Regex::builder();
        builder.syntax(syntax::Config::new().unicode(false).utf8(false));
        builder.configure(Regex::config().nfa_size_limit(Some(MAX_COMPILED_BYTES)));
        match builder.build(text) {
            Ok(pattern) => Self::Pattern(pattern),
            Err(_) if text.contains("(?") || text.contains(['\\', '{']) => Self::Unknown,
            Err(_) => Self::Invalid,
        }
    }

    /// Whether it is sure to select the tool.
    pub fn selects(&self, tool: &str) -> bool {
        match self {
            Self::Everything => true,
            Self::Names(names) => names.iter().any(|name| name == tool),
            Self::Pattern(pattern) => pattern.is_match(tool),
            Self::Invalid | Self::Unknown => false,
        }
    }
}

/// A server's tools can have any name, so a pattern is given up on only if each of its
/// alternatives starts with the name of a tool that is built into some agent.
pub fn matches_no_tool(dialect: &dyn Installable, text: &str) -> bool {
    let matcher = Matcher::new(dialect, text);
    let own = dialect.tools().iter().map(|(name, _)| name);
    if own.chain(dialect.configuration().more_tools).any(|tool| matcher.selects(tool)) {
        return false;
    }

    let means_built_in = |alternative: &str| {
        let mut words = alternative.trim_start_matches(['^', '(']).split(|character: char| {
            !character.is_ascii_alphanumeric() && !"_-".contains(character)
        });
        let first = words.next().unwrap_or_default();
        let mut tools = ALL.iter().flat_map(|dialect| dialect.tools());
        tools.any(|(name, _)| name.eq_ignore_ascii_case(first))
    };
    match matcher {
        Matcher::Everything | Matcher::Unknown => false,
        Matcher::Invalid => true,
        Matcher::Names(names) => {
            !names.iter().any(|name| name.starts_with(MCP_PREFIX) && mcp_tool(name).is_some())
        }
        Matcher::Pattern(_) => text.split('|').all(means_built_in),
    }
}
