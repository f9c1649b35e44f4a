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
    fn items(list: &Value) -> impl Iterator<Item = (usize, &Value)> {
        list.as_array().into_iter().flatten().enumerate()
    }
    let events = settings["hooks"].as_object().into_iter().flatten();
    let handlers = events.flat_map(|(event, groups)| {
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
    });
    handlers.filter(|handler| {
        handler.fields["type"] == "command" && handler.fields["command"].is_string()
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

/// `None` if the program is not the shim.
pub fn shim_arguments(words: &[String]) -> Option<&[String]> {
    let (program, arguments) = words.split_first()?;
    let name = program.rsplit(['/', '\\']).next()?;
    (name.strip_suffix(".exe").unwrap_or(name) == PROGRAM).then_some(arguments)
}
