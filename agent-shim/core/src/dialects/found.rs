//! The items in a file of settings, in the shapes that the agents share. Only the keys that are
//! named here or in a dialect are read. Nothing here is redacted yet.

use serde_json::Value;

use super::handlers::{Handler, Layout};
use super::{MCP_PREFIX, MCP_SEPARATOR, ToolKind, commands};
use crate::wire::{ItemKind, Trait};

pub struct Found {
    pub kind: ItemKind,
    pub name: String,
    /// Tells it from another item of the same kind and name.
    pub identity: String,
    pub detail: String,
    /// The detail is a fixed word or a version, and no free text.
    pub is_code: bool,
    /// Values that must not leave, should the detail repeat them.
    pub hidden: Vec<String>,
    /// The whole definition, secrets and all. Only a keyed digest of it leaves.
    pub definition: String,
    pub traits: Vec<Trait>,
    /// The folder of the one project that it is for, where a user's file says so.
    pub project: Option<String>,
    /// The tool whose capture level applies to it.
    pub tool: Option<String>,
    pub hook: Option<FoundHook>,
}

pub struct FoundHook {
    pub event: String,
    /// Its place in the file, by which the dialect finds it again.
    pub pointer: String,
    pub matcher: String,
    /// A further condition on its runs.
    pub condition: Option<String>,
    /// As its user wrote it, without the shim's wrapper. It is empty for a hook that runs no command.
    pub line: String,
    pub words: Vec<String>,
    pub is_wrapped: bool,
    pub runs_in_background: bool,
}

/// A dotted path, in which `*` is any key, and the values of it that are worth a look.
pub(super) type Setting = (&'static str, &'static [(&'static str, Trait)]);

impl Found {
    pub fn new(kind: ItemKind, name: &str, detail: String) -> Self {
        Self {
            kind,
            name: name.to_owned(),
            identity: String::new(),
            definition: detail.clone(),
            detail,
            is_code: false,
            hidden: Vec::new(),
            traits: Vec::new(),
            project: None,
            tool: None,
            hook: None,
        }
    }

    pub(super) fn plugin(name: &str, detail: String) -> Self {
        Self { is_code: true, ..Self::new(ItemKind::Plugin, name, detail) }
    }

    /// `rule` is a tool's name, with or without a pattern in brackets.
    pub(super) fn rule(decision: &str, rule: &str) -> Self {
        let (tool, pattern) = rule.split_once('(').unwrap_or((rule, ""));
        let is_shell = matches!(ToolKind::of(tool), ToolKind::Shell | ToolKind::PowerShell);
        let is_open = (is_shell || tool == "*") && matches!(pattern, "" | "*)" | ":*)" | "**)");

        Self {
            identity: decision.to_owned(),
            is_code: true,
            definition: format!("{decision} {rule}"),
            traits: Vec::from_iter((is_open && decision == "allow").then_some(Trait::AllowsAll)),
            tool: Some(tool.to_owned()),
            ..Self::new(ItemKind::PermissionRule, rule, decision.to_owned())
        }
    }

    pub(super) fn in_project(self, folder: &str) -> Self {
        Self { project: Some(folder.to_owned()), ..self }
    }
}

pub(super) fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

pub(super) fn elements(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Of a list, or the one that stands in its place.
pub(super) fn strings(value: &Value) -> impl Iterator<Item = &str> {
    elements(value).chain([value]).filter_map(Value::as_str)
}

pub(super) fn rules<'a>(decision: &'a str, list: &'a Value) -> impl Iterator<Item = Found> {
    strings(list).map(move |rule| Found::rule(decision, rule))
}

/// `{"allow": […], "ask": […], "deny": […]}`.
pub(super) fn permissions(lists: &Value) -> impl Iterator<Item = Found> {
    ["allow", "ask", "deny"].into_iter().flat_map(|decision| rules(decision, &lists[decision]))
}

/// `{"NAME": true}`, or `{"NAME": {"enabled": true}}`.
pub(super) fn enabled_plugins(switches: &Value) -> impl Iterator<Item = Found> {
    entries(switches).map(|(name, switch)| {
        let is_off = *switch == false || switch["enabled"] == false;
        Found::plugin(name, if is_off { "disabled" } else { "enabled" }.to_owned())
    })
}

/// A plugin's own description, and the servers in it.
pub(super) fn manifest(manifest: &Value) -> Vec<Found> {
    let plugin = manifest["name"].as_str().map(|name| installed_plugin(name, manifest));
    plugin.into_iter().chain(servers(&manifest["mcpServers"])).collect()
}

pub(super) fn installed_plugin(name: &str, about: &Value) -> Found {
    let version = about["version"].as_str().unwrap_or_default();
    Found::plugin(name, format!("installed {version}").trim_end().to_owned())
}

/// A file that holds nothing but servers, with or without the key above them.
pub(super) fn server_file(file: &Value) -> Vec<Found> {
    servers(file.get("mcpServers").or(file.get("servers")).unwrap_or(file)).collect()
}

pub(super) fn servers(by_name: &Value) -> impl Iterator<Item = Found> {
    entries(by_name).filter_map(|(name, fields)| server(name, fields))
}

fn server(name: &str, fields: &Value) -> Option<Found> {
    let url = ["url", "httpUrl", "serverUrl"].into_iter().find_map(|key| fields[key].as_str());
    let words: Vec<String> = match url {
        Some(url) => vec![url.to_owned()],
        None => strings(&fields["command"]).map(str::to_owned).chain(arguments(fields)).collect(),
    };
    if words.is_empty() {
        return None;
    }

    let mut traits = commands::traits(&words);
    traits.extend(url.filter(|url| commands::is_remote(url)).map(|_| Trait::Remote));
    traits.extend((fields["trust"] == true).then_some(Trait::AllowsAll));

    let mut detail = url.map_or_else(|| commands::join(&words), str::to_owned);
    if fields["enabled"] == false || fields["disabled"] == true {
        detail += " (disabled)";
    }
    Some(Found {
        hidden: hidden_values(fields),
        definition: sorted(fields),
        traits,
        tool: Some(format!("{MCP_PREFIX}{name}{MCP_SEPARATOR}*")),
        ..Found::new(ItemKind::McpServer, name, detail)
    })
}

fn arguments(fields: &Value) -> impl Iterator<Item = String> {
    let text = |word: &Value| word.as_str().map_or_else(|| word.to_string(), str::to_owned);
    elements(&fields["args"]).map(text)
}

fn hidden_values(fields: &Value) -> Vec<String> {
    let groups = ["env", "headers", "http_headers", "oauth"].map(|key| &fields[key]);
    let values = groups.into_iter().flat_map(entries).filter_map(|(_, value)| value.as_str());

    // The last word is the credential of `Bearer …`.
    values
        .flat_map(|value| [value, value.rsplit(' ').next().unwrap_or(value)])
        .map(str::to_owned)
        .collect()
}

/// So that a file which is only written in another order has not changed.
fn sorted(value: &Value) -> String {
    let mut value = value.clone();
    value.sort_all_objects();
    value.to_string()
}

/// All but the shim's own.
pub(super) fn hooks(layout: Layout, file: &Value) -> impl Iterator<Item = Found> {
    let others = layout.handlers_of_any_type(file).filter(|handler| !handler.is_own());
    others.filter(|handler| handler.fields.is_object()).map(|handler| hook(&handler))
}

fn hook(handler: &Handler) -> Found {
    let (line, words) = command_of(handler);
    let text = |key: &str| handler.fields[key].as_str();
    let (name, detail) = match (text("url"), text("type")) {
        _ if !line.is_empty() => (given_name(handler).unwrap_or(line.clone()), line.clone()),
        (Some(url), _) => ("http".to_owned(), url.to_owned()),
        // The text of a prompt is no listed key.
        (None, kind) => {
            let target = Vec::from_iter(["server", "tool"].into_iter().filter_map(text));
            (kind.unwrap_or("hook").to_owned(), target.join(" "))
        }
    };

    let mut traits = commands::traits(&words);
    traits.extend(text("url").filter(|url| commands::is_remote(url)).map(|_| Trait::Remote));

    // Wrapping rewrites these keys, and changes nothing of what the hook is.
    let mut rest = handler.fields.clone();
    if let Some(fields) = rest.as_object_mut() {
        fields.retain(|key, _| !["command", "bash", "args"].contains(&key.as_str()));
    }

    let matcher = handler.matcher.as_str().filter(|matcher| *matcher != "*").unwrap_or_default();
    Found {
        identity: handler.event.to_owned(),
        hidden: hidden_values(handler.fields),
        definition: format!("{matcher}\n{line}\n{}", sorted(&rest)),
        traits,
        hook: Some(FoundHook {
            event: handler.event.to_owned(),
            pointer: handler.pointer(),
            matcher: matcher.to_owned(),
            condition: text("if").map(str::to_owned),
            line,
            words,
            is_wrapped: handler.is_wrapped(),
            runs_in_background: handler.runs_in_background(),
        }),
        ..Found::new(ItemKind::Hook, &name, detail)
    }
}

/// The command line and its words, the same whether or not the shim wraps it.
fn command_of(handler: &Handler) -> (String, Vec<String>) {
    let is_exec_form = handler.fields["args"].is_array();
    let mut words = handler.words();
    let mut line = handler.command().to_owned();

    if handler.is_wrapped() {
        words.drain(..words.iter().position(|word| word == "--").map_or(0, |at| at + 1));
        line = words.join(" ");
    } else if line.is_empty() {
        let other = ["exec", "powershell"].into_iter().find_map(|key| handler.fields[key].as_str());
        line = other.unwrap_or_default().to_owned();
        words = [line.clone()].into_iter().chain(arguments(handler.fields)).collect();
    }

    if is_exec_form {
        (commands::join(&words), words)
    } else {
        (line.clone(), commands::split(&line))
    }
}

/// A hook that its user wrapped by hand may have been given a name, which its runs then have.
fn given_name(handler: &Handler) -> Option<String> {
    let words = handler.words();
    let is_named = words.iter().take_while(|word| *word != "--").any(|word| word == "--name");
    (handler.is_wrapped() && is_named).then(|| commands::join(&words))
}

pub(super) fn settings(file: &Value, listed: &[Setting]) -> Vec<Found> {
    let mut found = Vec::new();
    for (path, telling) in listed {
        let (before, after) = path.split_once(".*.").unwrap_or((path, ""));
        let within = at(file, before);
        if after.is_empty() {
            found.extend(setting(path, within, telling));
            continue;
        }

        for (key, inner) in entries(within) {
            let value = at(inner, after);
            found.extend(match key.contains(['/', '\\']) {
                true => setting(after, value, telling).map(|found| found.in_project(key)),
                false => setting(&format!("{before}.{key}.{after}"), value, telling),
            });
        }
    }
    found
}

fn at<'a>(object: &'a Value, path: &str) -> &'a Value {
    path.split('.').fold(object, |value, key| &value[key])
}

/// Of a table only the keys are told, since its values are no listed keys.
fn setting(name: &str, value: &Value, telling: &[(&str, Trait)]) -> Option<Found> {
    let detail = match value {
        Value::Null => return None,
        Value::String(text) => text.clone(),
        Value::Array(list) if list.iter().any(|element| !element.is_string()) => {
            format!("{} entries", list.len())
        }
        Value::Array(_) => Vec::from_iter(strings(value)).join(", "),
        Value::Object(fields) => Vec::from_iter(fields.keys().map(String::as_str)).join(", "),
        Value::Bool(_) | Value::Number(_) => value.to_string(),
    };

    let is_word = detail.bytes().all(|byte| byte.is_ascii_alphabetic() || b"-_".contains(&byte));
    let traits = telling.iter().filter(|(word, _)| *word == detail).map(|(_, told)| *told);
    Some(Found {
        is_code: is_word && !value.is_array() && !value.is_object(),
        definition: sorted(value),
        traits: traits.collect(),
        ..Found::new(ItemKind::Setting, name, detail)
    })
}
