//! The command hooks in a settings file. Both agents nest them as event, group, handler.

use hooktrail_core::launcher;
use serde_json::Value;

use super::json_text::escape;
use crate::platform;
use crate::wrap::parent;

pub const PROGRAM: &str = "hooktrail-shim";

/// Ends the command line of the shim's own hook. Without the shim it takes the input, and succeeds.
pub const OR_NOTHING: &str = " 2>/dev/null || cat >/dev/null";

pub struct Handler<'a> {
    pub event: &'a str,
    pub group: usize,
    pub index: usize,
    pub matcher: &'a Value,
    pub fields: &'a Value,
}

pub fn all(settings: &Value) -> impl Iterator<Item = Handler<'_>> {
    of_any_type(settings).filter(|handler| {
        handler.fields["type"] == "command" && handler.fields["command"].is_string()
    })
}

pub fn of_any_type(settings: &Value) -> impl Iterator<Item = Handler<'_>> {
    fn items(list: &Value) -> impl Iterator<Item = (usize, &Value)> {
        list.as_array().into_iter().flatten().enumerate()
    }
    let events = settings["hooks"].as_object().into_iter().flatten();
    events.flat_map(|(event, groups)| {
        items(groups).flat_map(move |(group, entry)| {
            let matcher = &entry["matcher"];
            items(&entry["hooks"]).map(move |(index, fields)| Handler {
                event,
                group,
                index,
                matcher,
                fields,
            })
        })
    })
}

impl Handler<'_> {
    pub fn pointer(&self) -> String {
        format!("/hooks/{}/{}/hooks/{}", escape(self.event), self.group, self.index)
    }

    pub fn command(&self) -> &str {
        self.fields["command"].as_str().unwrap_or_default()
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

    pub fn looks_at_parent(&self) -> bool {
        // A plain command line is read whole, since it may not split into words.
        let is_split = self.fields["args"].is_array() || self.is_wrapped();
        parent::looks_at_parent(&if is_split { self.words() } else { vec![self.command().into()] })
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

/// The command line of a user's own passive hook, which nobody notices where the shim is gone.
/// A managed hook has none: a shell would stand between it and the agent, whose home it must find.
pub fn harmless_line(words: &[String]) -> Option<String> {
    let is_managed = words.last().is_some_and(|word| word == "--managed");
    (platform::HAS_POSIX_SHELL && !is_managed).then(|| platform::command_line(words) + OR_NOTHING)
}

fn words_of_line(line: &str) -> Vec<String> {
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
