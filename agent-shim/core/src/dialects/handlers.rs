//! The command hooks in a settings file.

use serde_json::Value;

use crate::launcher;

pub const PROGRAM: &str = "hooktrail-shim";

/// Ends the command line of the shim's own hook. Without the shim it takes the input, and succeeds.
pub const OR_NOTHING: &str = " 2>/dev/null || cat >/dev/null";

/// How an agent lays out the list of an event under `hooks`.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// The list holds groups, each with a matcher and `hooks` of its own. If not, it holds the
    /// handlers themselves, which need no `type`.
    pub has_groups: bool,
    /// Where a handler has its command line. The first that it has counts.
    pub command_keys: &'static [&'static str],
    /// The agent takes `//` and `/* */` comments in the file.
    pub has_comments: bool,
    /// The `version` that a new file must state.
    pub file_version: Option<u32>,
}

pub struct Handler<'a> {
    pub event: &'a str,
    /// Its place in the event's list, and in the group there.
    pub entry: usize,
    pub place_in_group: Option<usize>,
    pub matcher: &'a Value,
    pub fields: &'a Value,
    command_key: &'static str,
}

impl Layout {
    pub const GROUPED: Self = Self {
        has_groups: true,
        command_keys: &["command"],
        has_comments: false,
        file_version: None,
    };

    pub fn handlers(self, settings: &Value) -> impl Iterator<Item = Handler<'_>> {
        self.handlers_of_any_type(settings).filter(move |handler| {
            let kind = &handler.fields["type"];
            let runs_command = kind == "command" || (kind.is_null() && !self.has_groups);
            runs_command && handler.fields[handler.command_key].is_string()
        })
    }

    pub(super) fn handlers_of_any_type(
        self,
        settings: &Value,
    ) -> impl Iterator<Item = Handler<'_>> {
        let events = settings["hooks"].as_object().into_iter().flatten();
        events.flat_map(move |(event, list)| {
            items(list).flat_map(move |(entry, fields)| self.in_entry(event, entry, fields))
        })
    }

    fn in_entry<'a>(self, event: &'a str, entry: usize, fields: &'a Value) -> Vec<Handler<'a>> {
        let matcher = &fields["matcher"];
        let command_key = |fields: &Value| {
            self.command_keys
                .iter()
                .copied()
                .find(|key| fields[key].is_string())
                .unwrap_or_default()
        };
        let handler = |place_in_group, fields: &'a Value| Handler {
            event,
            entry,
            place_in_group,
            matcher,
            fields,
            command_key: command_key(fields),
        };

        match self.has_groups {
            true => items(&fields["hooks"]).map(|(at, fields)| handler(Some(at), fields)).collect(),
            false => vec![handler(None, fields)],
        }
    }

    /// What goes into an event's list to add this handler.
    pub fn entry(self, handler: &Value) -> Value {
        if self.has_groups { serde_json::json!({"hooks": [handler]}) } else { handler.clone() }
    }

    pub fn has_own_hooks(self, settings: &Value) -> bool {
        self.handlers(settings).any(|handler| handler.is_own())
    }
}

fn items(list: &Value) -> impl Iterator<Item = (usize, &Value)> {
    list.as_array().into_iter().flatten().enumerate()
}

/// A key as a step of a JSON pointer.
pub fn escape(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}

impl Handler<'_> {
    pub fn pointer(&self) -> String {
        let in_group = self.place_in_group.map(|place| format!("/hooks/{place}"));
        format!("/hooks/{}/{}{}", escape(self.event), self.entry, in_group.unwrap_or_default())
    }

    pub fn command_pointer(&self) -> String {
        format!("{}/{}", self.pointer(), self.command_key)
    }

    pub fn command(&self) -> &str {
        self.fields[self.command_key].as_str().unwrap_or_default()
    }

    /// The program and its arguments, in either form, without the launcher of a wrapped hook.
    pub fn words(&self) -> Vec<String> {
        match self.exec_words() {
            Some(words) => {
                let own = words.strip_prefix(&launcher::FOR_PROGRAM).unwrap_or(&words);
                own.iter().copied().map(str::to_owned).collect()
            }
            None => words_of_line(self.command()),
        }
    }

    fn exec_words(&self) -> Option<Vec<&str>> {
        let arguments = self.fields["args"].as_array()?.iter();
        let arguments = arguments.map(|argument| argument.as_str().unwrap_or_default());
        Some([self.command()].into_iter().chain(arguments).collect())
    }

    pub fn has_launcher(&self) -> bool {
        match self.exec_words() {
            Some(words) => words.starts_with(&launcher::FOR_PROGRAM),
            None => launcher::strip(self.command()).is_some(),
        }
    }

    /// Of a hook that `install` wrote: the shim, its command, the agent and where the state is.
    pub fn invocation(&self) -> Vec<String> {
        let mut words = self.words();
        let is_managed = words.get(4).is_some_and(|word| word == "--managed");
        words.truncate(if is_managed { 5 } else { 6 });
        words
    }

    /// Whether `settings` has the very same hook, which some agents then run only once.
    pub(super) fn has_twin_in(&self, layout: Layout, settings: &Value) -> bool {
        let is_twin = |other: Handler| other.event == self.event && other.words() == self.words();
        layout.handlers(settings).any(is_twin)
    }

    /// It holds nobody up and decides nothing, so it is not timed.
    pub fn runs_in_background(&self) -> bool {
        self.fields["async"] == true || self.fields["asyncRewake"] == true
    }

    /// The shim's passive hook.
    pub fn is_own(&self) -> bool {
        shim_arguments(&self.words())
            .is_some_and(|rest| rest.first().is_none_or(|word| word == "hook"))
    }

    pub fn is_wrapped(&self) -> bool {
        shim_arguments(&self.words())
            .is_some_and(|rest| rest.first().is_some_and(|word| word == "wrap"))
    }

    /// Written by `install`, which always says where the state is, rather than by hand.
    pub fn is_installed(&self) -> bool {
        matches!(
            shim_arguments(&self.words()),
            Some([_, agent, _, state, ..]) if agent == "--agent" && (state == "--state" || state == "--managed")
        )
    }
}

pub fn is_shim(program: &str) -> bool {
    let name = program.rsplit(['/', '\\']).next().unwrap_or_default();
    name.strip_suffix(".exe").unwrap_or(name) == PROGRAM
}

fn words_of_line(line: &str) -> Vec<String> {
    // PowerShell needs `&` before a program in quotes.
    let line = line.strip_prefix("& ").unwrap_or(line);
    shlex::split(launcher::strip(line).unwrap_or(line)).unwrap_or_default()
}

/// Wherever in the command line.
pub fn runs_shim(line: &str) -> bool {
    let words = words_of_line(line);
    words.windows(2).any(|pair| is_shim(&pair[0]) && matches!(&*pair[1], "hook" | "wrap"))
        || matches!(&words[..], [program] if is_shim(program))
}

/// `None` if the program is not the shim.
fn shim_arguments(words: &[String]) -> Option<&[String]> {
    let (program, arguments) = words.split_first()?;
    is_shim(program).then_some(arguments)
}

/// JSON with a space for each byte of its comments, so that every value stays at its offset.
pub fn without_comments(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    while let Some(rest) = text.get(plain.len()..).filter(|rest| !rest.is_empty()) {
        let comment_bytes = match rest.as_bytes() {
            [b'/', b'/', ..] => rest.find(['\r', '\n']).or(Some(rest.len())),
            [b'/', b'*', ..] => rest[2..].find("*/").map(|end| end + 4),
            _ => None,
        };

        match comment_bytes {
            Some(length) => {
                plain.extend(rest.bytes().take(length).map(|byte| match byte {
                    b'\n' => '\n',
                    _ => ' ',
                }));
            }
            None => plain.push_str(&rest[..token_bytes(rest)]),
        }
    }
    plain
}

/// A whole string, or else one character.
fn token_bytes(text: &str) -> usize {
    let Some(inside) = text.strip_prefix('"') else { return text.ceil_char_boundary(1) };
    let mut is_escaped = false;
    let ends = |byte| {
        let ends = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        ends
    };
    inside.bytes().position(ends).map_or(text.len(), |end| end + 2)
}
