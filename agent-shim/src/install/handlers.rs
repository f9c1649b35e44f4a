//! The command hooks in a settings file. Both agents nest them as event, group, handler.

use serde_json::Value;

use super::json_text::escape;

pub const PROGRAM: &str = "hooktrail-shim";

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

    /// The program and its arguments, in either form.
    pub fn words(&self) -> Vec<String> {
        let Some(arguments) = self.fields["args"].as_array() else {
            return shlex::split(self.command()).unwrap_or_default();
        };
        let arguments = arguments.iter().map(|argument| argument.as_str().unwrap_or_default());
        [self.command()].into_iter().chain(arguments).map(str::to_owned).collect()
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

/// Wherever in the command line.
pub fn runs_shim(line: &str) -> bool {
    let words = shlex::split(line).unwrap_or_default();
    words.windows(2).any(|pair| is_shim(&pair[0]) && matches!(&*pair[1], "hook" | "wrap"))
        || matches!(&words[..], [program] if is_shim(program))
}

/// `None` if the program is not the shim.
fn shim_arguments(words: &[String]) -> Option<&[String]> {
    let (program, arguments) = words.split_first()?;
    is_shim(program).then_some(arguments)
}
