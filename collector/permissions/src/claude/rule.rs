//! The forms of a rule, and what is wrong with one that has none of them.

use hooktrail_core::dialects::{MCP_PREFIX, MCP_SEPARATOR, ToolKind, mcp_tool};

use super::SHELL_TOOL;
use super::paths::{Access, PathPattern};
use crate::rules::unescaped;
use crate::wildcard::Wildcard;
use crate::{Effect, Verdict};

const FETCH_TOOL: &str = "WebFetch";
const AGENT_TOOL: &str = "Agent";
/// Claude Code accepts a path for these, and never consults it.
const WITHOUT_PATHS: &[&str] = &["Write", "MultiEdit", "NotebookEdit", "Glob"];
/// Anything else before a colon is part of a command, as in `Bash(test:unit)`.
const SHELL_PARAMETERS: &[&str] =
    &["run_in_background", "dangerouslyDisableSandbox", "timeout", "description"];

#[derive(Clone, Debug)]
pub(crate) enum Rule {
    /// Every call of these tools.
    Tool(Wildcard),
    Command(CommandPattern),
    Path(Access, PathPattern),
    Domain(DomainPattern),
    Parameter {
        tool: String,
        name: String,
        value: Wildcard,
    },
    /// A form whose meaning was not established.
    Untried {
        tool: String,
    },
}

#[derive(Clone, Debug)]
pub(crate) struct CommandPattern {
    whole: Wildcard,
    /// What `git push *` also matches: `git push`.
    alone: Option<Wildcard>,
}

#[derive(Clone, Debug)]
pub(crate) struct DomainPattern(String);

impl Rule {
    pub fn parse(text: &str, effect: Effect) -> Result<Self, String> {
        let (tool, inside) = match text.split_once('(') {
            None => (text, None),
            Some((tool, rest)) => {
                let inside = rest.strip_suffix(')').ok_or("a comma must follow a rule's )")?;
                (tool, Some(unescaped(inside)))
            }
        };
        check_tool(tool)?;

        match inside.as_deref() {
            None => Self::of_tool(tool, effect),
            Some(_) if tool.starts_with(MCP_PREFIX) || tool.contains('*') => {
                Err(format!("a rule for {tool} has no brackets"))
            }
            Some(inside) if inside.trim().is_empty() => {
                Err(format!("the brackets are empty; for every call, write {tool}"))
            }
            Some("*") => Self::of_tool(tool, effect),
            Some(inside) => Self::with_specifier(tool, inside, effect),
        }
    }

    fn of_tool(tool: &str, effect: Effect) -> Result<Self, String> {
        let names_a_server = mcp_tool(tool).is_some_and(|(server, _)| !server.contains('*'));
        if tool.contains('*') && effect == Effect::Allow && !names_a_server {
            return Err("in an allow rule, a tool's name has a * only after mcp__SERVER__".into());
        }

        let is_a_server = tool.starts_with(MCP_PREFIX) && mcp_tool(tool).is_none();
        if is_a_server && !tool.contains('*') {
            return Ok(Self::Tool(Wildcard::new(&format!("{tool}{MCP_SEPARATOR}*"))));
        }
        Ok(Self::Tool(Wildcard::new(tool)))
    }

    fn with_specifier(tool: &str, inside: &str, effect: Effect) -> Result<Self, String> {
        let parameter = |name: &str, value| {
            let (tool, name) = (tool.to_owned(), name.to_owned());
            Self::Parameter { tool, name, value: Wildcard::new(value) }
        };
        let named = inside.split_once(':').filter(|(name, _)| match tool {
            SHELL_TOOL => SHELL_PARAMETERS.contains(name) && !inside.ends_with(":*"),
            _ => tool == AGENT_TOOL && ["model", "isolation", "run_in_background"].contains(name),
        });

        match (tool, named) {
            (_, Some((name, value))) if effect == Effect::Deny => Ok(parameter(name, value)),
            (_, Some(_)) => Err("only a deny or ask rule can name a parameter".into()),
            (SHELL_TOOL, _) => CommandPattern::parse(inside).map(Self::Command),
            ("Read", _) => Ok(Self::Path(Access::Read, PathPattern::parse(inside)?)),
            ("Edit", _) => Ok(Self::Path(Access::Edit, PathPattern::parse(inside)?)),
            (FETCH_TOOL, _) => DomainPattern::parse(inside).map(Self::Domain),
            (AGENT_TOOL, _) => Ok(parameter("subagent_type", inside)),
            _ if WITHOUT_PATHS.contains(&tool) => {
                let instead = Access::of_tool(tool).unwrap_or(Access::Read).tool();
                Err(format!("Claude Code ignores a path in a rule for {tool}; write {instead}(…)"))
            }
            _ => Ok(Self::Untried { tool: tool.to_owned() }),
        }
    }

    /// Missing if they cannot be listed.
    pub fn tools(&self) -> Option<Vec<String>> {
        use ToolKind::{Create, Edit, List, Read, Search, Shell};
        let of_kinds = |kinds: &[ToolKind]| {
            kinds.iter().flat_map(|kind| kind.names()).map(str::to_owned).collect()
        };

        Some(match self {
            Self::Tool(name) if name.exact()? == Access::Read.tool() => {
                of_kinds(&[Read, Create, Edit])
            }
            Self::Tool(name) => vec![name.exact()?.to_owned()],
            Self::Command(_) => vec![SHELL_TOOL.to_owned()],
            Self::Path(..) => of_kinds(&[Read, List, Search, Create, Edit, Shell]),
            Self::Domain(_) => vec![FETCH_TOOL.to_owned()],
            Self::Parameter { tool, .. } | Self::Untried { tool } => vec![tool.clone()],
        })
    }
}

fn check_tool(tool: &str) -> Result<(), String> {
    let is_in_a_name = |letter: char| letter.is_ascii_alphanumeric() || "_-.*".contains(letter);
    if tool.is_empty() || !tool.chars().all(is_in_a_name) {
        return Err("a rule is written Bash(git push *) for Claude Code, or prefix(git push) for \
                    Codex"
            .into());
    }
    if tool.starts_with(|first: char| first.is_ascii_lowercase()) && !tool.starts_with(MCP_PREFIX) {
        return Err(format!("{tool} is no tool; their names start with a capital, as Bash does"));
    }
    Ok(())
}

impl CommandPattern {
    fn parse(inside: &str) -> Result<Self, String> {
        let pattern = match inside.strip_suffix(":*") {
            Some("") => return Err("a command must stand before :*".into()),
            Some(prefix) => format!("{prefix} *"),
            None if inside.contains(":*") => {
                return Err(":* counts only at the end; write * alone".into());
            }
            None => inside.trim().to_owned(),
        };

        let alone = pattern.strip_suffix(" *").filter(|prefix| !prefix.contains('*'));
        Ok(Self { alone: alone.map(Wildcard::literal), whole: Wildcard::new(&pattern) })
    }

    pub fn is_exact(&self) -> bool {
        self.whole.exact().is_some()
    }

    pub fn judge(&self, line: &str) -> Verdict {
        let alone = self.alone.as_ref().map_or(Verdict::No, |alone| alone.judge(line));
        self.whole.judge(line).max(alone)
    }
}

impl DomainPattern {
    fn parse(inside: &str) -> Result<Self, String> {
        let domain =
            inside.strip_prefix("domain:").map(|domain| domain.trim().trim_end_matches('.'));
        match domain.filter(|domain| !domain.is_empty() && !domain.contains(['/', ' '])) {
            Some(domain) => Ok(Self(domain.to_lowercase())),
            None => Err("a rule for fetching is written WebFetch(domain:example.com)".into()),
        }
    }

    /// A leading `*.` stands for one or more labels, and any other `*` stays within its label.
    pub fn matches(&self, host: &str) -> bool {
        let (wanted, labels) = (self.0.split('.').count(), host.split('.').count());
        let is_open = self.0 == "*" || self.0.starts_with("*.");

        let mut pairs = self.0.rsplit('.').zip(host.rsplit('.'));
        (labels == wanted || (is_open && labels > wanted))
            && pairs.all(|(pattern, label)| Wildcard::new(pattern).judge(label) == Verdict::Yes)
    }
}
