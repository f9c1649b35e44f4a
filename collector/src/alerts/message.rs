//! An alert in words: who, where, what and why.

use hooktrail_core::dialects::{self, ToolKind};
use schemars::JsonSchema;
use serde::Serialize;

use super::history::Alert;
use super::triggers::Occurrence;
use super::{On, wording};
use crate::base::clock::{self, MINUTE_US, SECOND_US};
use crate::base::values::Span;
use crate::base::{random, text};
use crate::findings::Brief;
use crate::triage::context::Context;
use crate::triage::{Severity, State};

const MAX_NAME_BYTES: usize = 64;
const MAX_QUOTE_BYTES: usize = 240;
/// With its choices.
const MAX_QUESTION_BYTES: usize = 600;

/// Also the `data` of a webhook, and an item of the API.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Message {
    pub id: i64,
    #[serde(skip)]
    pub message_id: String,
    pub rule: String,
    pub on: On,
    pub cause: String,
    pub severity: Severity,
    /// When it happened.
    pub time: String,
    pub raised: String,
    pub count: i64,
    /// One line each, with no control characters.
    pub title: String,
    pub text: String,
    pub url: String,
    #[serde(flatten)]
    pub context: Context,
}

impl Message {
    /// Without `details`, it quotes nothing that the agent wrote or read.
    pub(super) fn new(alert: Alert, public_url: &str, details: bool) -> Self {
        let Alert { occurrence, mut context, mut input, kind, .. } = alert;
        let of_run = occurrence.cause != "call" && matches!(kind, On::Blocked | On::HookFailure)
            || kind == On::Match && occurrence.name.is_some();
        if of_run {
            (context.hook, context.reason) = (occurrence.name.clone(), context.hook_reason.take());
        }
        if !details {
            (context.summary, context.reason, context.message) = (None, None, None);
            input = None;
        }
        let (what, mut why) = describe(kind, &occurrence, &context, input.as_deref());
        if alert.hits > 1 {
            why.push(format!("It has happened {} times.", alert.hits));
        }
        if alert.raised_us - occurrence.time_us > 10 * MINUTE_US {
            why.push(format!("This dates from {}.", clock::rfc3339(occurrence.time_us)));
        }
        Self {
            id: alert.id,
            message_id: alert.message_id,
            rule: alert.rule,
            on: kind,
            severity: alert.severity,
            time: clock::rfc3339(occurrence.time_us),
            raised: clock::rfc3339(alert.raised_us),
            count: alert.hits,
            title: format!("{what}: {}", whereabouts(&context)),
            text: why.join(" "),
            url: format!("{public_url}{}", context.path()),
            cause: occurrence.cause,
            context,
        }
    }

    /// The last line, in a channel that has no fields for these.
    pub(super) fn byline(&self) -> String {
        format!("Rule: {}. Severity: {}.", self.rule, self.severity)
    }

    /// For a Test button, and `hooktrail alert test`.
    pub fn sample(public_url: &str) -> Self {
        let time_us = clock::now_us();
        let alert = Alert {
            id: 0,
            message_id: format!("msg_{}", hex::encode(random::bytes::<16>())),
            rule: "test".to_owned(),
            kind: On::Match,
            severity: Severity::Low,
            state: State::Open,
            raised_us: time_us,
            hits: 1,
            repeats: 0,
            occurrence: Occurrence { time_us, cause: "test".to_owned(), ..Occurrence::default() },
            context: Context::default(),
            input: None,
        };
        Self {
            title: "A test from Hooktrail".to_owned(),
            text: "This channel works.".to_owned(),
            url: format!("{public_url}/alerts"),
            ..Self::new(alert, public_url, true)
        }
    }
}

/// The headline, and the sentences under it.
fn describe(
    on: On,
    occurrence: &Occurrence,
    context: &Context,
    input: Option<&str>,
) -> (String, Vec<String>) {
    let (cause, amount) = (occurrence.cause.as_str(), occurrence.amount);
    let agent = agent_name(context.agent.as_deref().or(occurrence.name.as_deref()));
    let hook =
        context.hook.as_deref().map_or("A hook".to_owned(), |it| format!("The hook {}", name(it)));
    let call = context.tool.as_deref().map(|tool| {
        match (ToolKind::of(tool), input.or(context.summary.as_deref())) {
            // The question says more than the name of the tool that asks it.
            (ToolKind::Ask, Some(question)) => quote_at_most(question, MAX_QUESTION_BYTES),
            (_, Some(input)) => format!("{}: {}", tool_name(tool), quote(input)),
            (_, None) => format!("{}.", tool_name(tool)),
        }
    });
    let in_words = |text: &str| quote(&wording::without_json(text));
    let said = context.message.as_deref().map(in_words);
    let reason = context.reason.as_deref().map(|reason| format!("Reason: {}", in_words(reason)));
    let fate = context.fate().map(|fate| format!("The call {fate}."));
    let (what, why) = match on {
        On::Waiting => {
            let need = if cause == "permission" { "permission" } else { "an answer" };
            let asked = call.or(said).or(Some("The session cannot go on without it.".to_owned()));
            (format!("{agent} is waiting for {need}"), vec![asked])
        }
        On::Finished => {
            let took = amount.map(|us| format!("The turn took {}.", length(us)));
            let took = took.or(Some("The turn has ended.".to_owned()));
            (format!("{agent} has finished"), vec![took, said])
        }
        On::Failed => (
            format!("{agent} stopped on an error"),
            vec![Some(format!("Cause: {}.", name(cause))), said],
        ),
        On::Blocked => {
            let by = match context.decided_by.as_deref() {
                None | Some("hook") => &hook,
                Some("rule") => "A permission rule",
                Some("user") => "The user",
                Some("classifier") => "The classifier",
                Some(_) => "Something",
            };
            let what = if cause == "call" { "A tool call" } else { "A prompt" };
            (format!("{what} was blocked"), vec![call, Some(format!("{by} refused it.")), reason])
        }
        On::HookFailure => {
            let how = match (cause, amount) {
                ("timeout", _) => "timed out".to_owned(),
                (_, Some(code @ 1..)) => format!("failed with exit code {code}"),
                _ => "failed".to_owned(),
            };
            (
                "A guard failed open".to_owned(),
                vec![Some(format!("{hook} {how}.")), fate, call, reason],
            )
        }
        On::Finding => {
            let finding = occurrence.finding.as_ref();
            let title = one_line(finding.map_or("Finding", Brief::title));
            let named = occurrence.name.as_deref().map(|named| format!(" ({})", name(named)));
            let explanation = finding.map(|finding| one_line(&finding.explanation));
            let explanation = explanation.filter(|explanation| !explanation.is_empty());
            let credit = finding.and_then(Brief::credit).map(|credit| one_line(&credit));
            (format!("{title}{}", named.unwrap_or_default()), vec![call, fate, explanation, credit])
        }
        On::Silent => {
            let (what, why) = silence(cause, amount.unwrap_or(0), &agent);
            (what.to_owned(), vec![Some(why)])
        }
        On::Match if cause == "call" => {
            ("A tool call matched".to_owned(), vec![call, fate, reason])
        }
        On::Match if occurrence.name.is_some() => {
            let verdict = format!("{hook} had the verdict {cause}.");
            ("A hook's run matched".to_owned(), vec![Some(verdict), call, reason])
        }
        On::Match => {
            ("An event matched".to_owned(), vec![Some(format!("{}.", name(cause))), call, said])
        }
    };
    (what, why.into_iter().flatten().collect())
}

fn silence(cause: &str, amount: i64, agent: &str) -> (&'static str, String) {
    match (cause, cause.strip_prefix("hooks-")) {
        (_, Some(state)) => ("Hooks are off", format!("The shim's hooks in {agent} are {state}.")),
        ("quiet", _) => {
            ("A device has gone quiet", format!("Nothing has come from it for {}.", length(amount)))
        }
        ("no-events", _) => (
            "Hooks have gone quiet",
            format!("{agent} goes on calling tools, and no hook reports them."),
        ),
        ("records-dropped", _) => {
            ("Records were dropped", format!("The device has given up {amount} in all."))
        }
        _ => ("Records are missing", format!("{amount} that the device numbered never arrived.")),
    }
}

fn whereabouts(context: &Context) -> String {
    let user = name(context.user.as_deref().unwrap_or("somebody"));
    let places = [(" on ", &context.host), (" in ", &context.project)].into_iter();
    places.fold(user, |all, (word, place)| match place {
        Some(place) => all + word + &name(place),
        None => all,
    })
}

fn agent_name(agent: Option<&str>) -> String {
    match agent {
        None | Some("" | dialects::UNKNOWN) => "The agent".to_owned(),
        Some(agent) => {
            dialects::named(agent).map_or_else(|| name(agent), |known| known.title().into())
        }
    }
}

fn length(duration_us: i64) -> Span {
    Span::seconds((duration_us / SECOND_US).unsigned_abs())
}

fn name(text: &str) -> String {
    text::shorten(&one_line(text), MAX_NAME_BYTES)
}

fn tool_name(tool: &str) -> String {
    match dialects::mcp_tool(tool) {
        Some((server, tool)) => format!("{} on {}", name(tool), name(server)),
        None => name(tool),
    }
}

fn quote(text: &str) -> String {
    quote_at_most(text, MAX_QUOTE_BYTES)
}

fn quote_at_most(text: &str, max_bytes: usize) -> String {
    format!("“{}”", text::shorten(&one_line(text), max_bytes))
}

/// Nothing is left that could start a header, move a terminal's cursor or reorder the line. A word
/// joiner keeps a chat that the text is passed on to from reading `@channel` as a mention.
fn one_line(text: &str) -> String {
    let is_hidden = |it: char| {
        it.is_control() || matches!(it, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let words = text.split(|it: char| it.is_whitespace() || is_hidden(it));
    let mut line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    for crowd in ["channel", "here", "everyone", "all"] {
        line = line.replace(&format!("@{crowd}"), &format!("@\u{2060}{crowd}"));
    }
    // A mail reader would decode `=?charset?…?=` in a subject.
    line.replace("=?", "=\u{2060}?")
}
