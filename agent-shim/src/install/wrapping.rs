//! Puts `wrap` around the user's own command hooks, and takes it off again to the byte.

use std::path::Path;

use hooktrail_core::dialects::handlers::{self, Handler};
use hooktrail_core::dialects::{Installable, Machine, Objection};
use hooktrail_core::launcher;
use serde_json::Value;

use super::hooks_file::HooksFile;
use super::receipt::Touched;
use crate::machine::ThisMachine;
use crate::wrap::parent;
use crate::{platform, shell};

/// The hook's own words, if `install` has wrapped it.
fn inner_words(handler: &Handler) -> Option<Vec<String>> {
    let words = (handler.is_wrapped() && handler.is_installed()).then(|| handler.words())?;
    Some(words[words.iter().position(|word| word == "--")? + 1..].to_vec())
}

/// The command line of a shell-form hook that `install` has wrapped. What its user has since added
/// at the end stays as they spelled it.
pub fn inner_line(handler: &Handler) -> Option<String> {
    let words = inner_words(handler)?;
    let line = words.first()?;
    Some(match handler.command().split_once(&format!(" -- {}", shell::quote(line))) {
        Some((_, added)) => format!("{line}{added}"),
        None => words.join(" "),
    })
}

/// The launcher needs a POSIX shell. On Windows an agent chooses among Git Bash, PowerShell and cmd
/// as it starts, and no line falls back to the bare hook in all three. A wrong guess would turn a
/// guard off, and a right one would cost each run a second PowerShell.
fn can_wrap(handler: &Handler) -> bool {
    let left_alone = handler.fields["shell"] == "powershell"
        || handler.runs_in_background()
        || handler.is_own()
        || handler.is_wrapped()
        || handlers::runs_shim(handler.command())
        || handler.command().trim().is_empty()
        || looks_at_parent(handler);
    platform::HAS_POSIX_SHELL && !left_alone
}

pub fn looks_at_parent(handler: &Handler) -> bool {
    // A plain command line is read whole, since it may not split into words.
    let is_split = handler.fields["args"].is_array() || handler.is_wrapped();
    let words = if is_split { handler.words() } else { vec![handler.command().into()] };
    // What cannot be found from here may be found where the hook runs.
    parent::interest(&words) == parent::Interest::LooksAtParent
}

/// Which hooks are wrapped, and in what.
pub struct Wrapper {
    pub dialect: &'static dyn Installable,
    /// The shim's words, up to where the state is.
    pub words: Vec<String>,
    /// The user has given `--wrap` this time.
    pub is_asked_for: bool,
}

impl Wrapper {
    /// For a hook of `file` that is not wrapped so far.
    pub fn spares(&self, file: &Path, handler: &Handler) -> bool {
        !can_wrap(handler)
            || match self.dialect.objection_to_wrapping(&ThisMachine, file, handler) {
                Some(Objection::UnlessAsked) => !self.is_asked_for,
                objection => objection.is_some(),
            }
    }

    pub fn line(&self, handler: &Handler, inner: &str) -> String {
        let mut words = self.words.clone();
        words.extend(self.dialect.fails_closed(handler).then(|| "--fails-closed".to_owned()));
        wrapped_line(self.dialect.profile().launcher, &words, inner)
    }
}

/// In `shell -c line`, `$0` is that shell. So the hook runs in the one that the agent chose. With
/// `exec`, a hook that `wrap` leaves untimed has the same ancestors as when it is not wrapped.
fn wrapped_line(launcher: &str, wrapper: &[String], line: &str) -> String {
    let (wrapper, line) = (shell::join(wrapper), shell::quote(line));
    format!("exec {launcher}{wrapper} --shell \"$0\" -- {line}")
}

/// Whether a hook that `install` wrote does all that it can where the shim is gone.
pub fn has_fallback(handler: &Handler) -> bool {
    if handler.is_wrapped() {
        return handler.has_launcher();
    }
    ThisMachine.harmless_line(&handler.invocation()).is_none()
        || handler.command().contains(handlers::OR_NOTHING)
}

/// For a wrapped command line that has no launcher.
pub fn with_fallback(handler: &Handler) -> String {
    let line = inner_line(handler).unwrap_or_default();
    if handler.command().ends_with(&format!(" -- {}", shell::quote(&line))) {
        return wrapped_line(launcher::FOR_LINE, &handler.invocation(), &line);
    }

    // After `exec`, what the user has added at the end might never run.
    format!("{}{}", launcher::FOR_LINE, handler.command())
}

impl Touched {
    pub fn remember(&mut self, spelling: &str, ours: &str) {
        if spelling != ours && !self.spellings.iter().any(|known| known == spelling) {
            self.spellings.push(spelling.to_owned());
        }
    }

    /// How the user had spelled `line`, if `read` makes it of any remembered spelling.
    pub fn recall(&self, line: &str, read: impl Fn(&str) -> Option<String>) -> Option<String> {
        self.spellings.iter().find(|spelling| read(spelling).as_deref() == Some(line)).cloned()
    }
}

impl HooksFile<'_> {
    /// `path` is this file's. Returns how many hooks are wrapped.
    pub fn wrap(&mut self, wrapper: &Wrapper, path: &Path) -> anyhow::Result<usize> {
        let settings = self.document.value();
        let is_spared = |handler: &Handler| !handler.is_wrapped() && wrapper.spares(path, handler);
        let spared = self.layout.handlers(&settings).filter(is_spared);
        let spared: Vec<_> = spared.map(|handler| handler.pointer()).collect();

        // The shim may have moved since.
        self.unwrap()?;
        let settings = self.document.value();
        let is_due = |handler: &Handler| can_wrap(handler) && !spared.contains(&handler.pointer());
        let due: Vec<_> = self.layout.handlers(&settings).filter(is_due).collect();

        for handler in &due {
            let command = handler.command_pointer();
            if !handler.fields["args"].is_array() {
                let spelling = self.document.raw(&command).unwrap_or_default();
                let (ours, place) = (json_string(handler.command()), self.place_of(handler));
                self.touched.remember(spelling, &ours);
                if spelling == ours {
                    self.touched.plain_places.insert(place);
                }
                let line = wrapper.line(handler, handler.command());
                self.document.replace_raw(&command, &json_string(&line))?;
            } else if wrapper.dialect.profile().has_exec_form {
                let wrapper = wrapper.words.iter().map(String::as_str).chain(["--no-shell", "--"]);
                let words: Vec<_> = launcher::FOR_PROGRAM.into_iter().chain(wrapper).collect();
                self.put_in_front(handler, &words)?;
            }
        }
        Ok(self.layout.handlers(&self.document.value()).filter(Handler::is_wrapped).count())
    }

    /// For a wrapped hook that has no launcher. Where none can run, the hook is unwrapped.
    pub fn add_fallback(&mut self, handler: &Handler) -> anyhow::Result<()> {
        if !platform::HAS_POSIX_SHELL {
            return self.unwrap_one(handler);
        }
        if handler.fields["args"].is_array() {
            return self.put_in_front(handler, &launcher::FOR_PROGRAM);
        }
        let line = json_string(&with_fallback(handler));
        self.document.replace_raw(&handler.command_pointer(), &line)
    }

    /// In exec form. The program becomes an argument, and keeps its spelling.
    fn put_in_front(&mut self, handler: &Handler, words: &[&str]) -> anyhow::Result<()> {
        let command = handler.command_pointer();
        let spelling = self.document.raw(&command).unwrap_or_default().to_owned();
        let arguments = words[1..].iter().copied().map(json_string).chain([spelling]);

        self.document.prepend(&(handler.pointer() + "/args"), &arguments.collect::<Vec<_>>())?;
        self.document.replace_raw(&command, &json_string(words[0]))
    }

    pub fn unwrap(&mut self) -> anyhow::Result<()> {
        let settings = self.document.value();
        for handler in self.layout.handlers(&settings) {
            if !self.kept.contains(&handler.pointer()) {
                self.unwrap_one(&handler)?;
            }
        }
        Ok(())
    }

    fn place_of(&self, handler: &Handler) -> String {
        format!("{}#{}", self.name, handler.pointer())
    }

    fn unwrap_one(&mut self, handler: &Handler) -> anyhow::Result<()> {
        let Some(inner) = inner_words(handler).filter(|inner| !inner.is_empty()) else {
            return Ok(());
        };
        let pointer = handler.pointer();

        let spelling = if let Some(arguments) = handler.fields["args"].as_array() {
            let place = arguments.len() - inner.len();
            let spelling = self.document.raw(&format!("{pointer}/args/{place}"));
            let spelling = spelling.unwrap_or_default().to_owned();
            self.document.remove_first(&format!("{pointer}/args"), place + 1)?;
            spelling
        } else {
            let line = inner_line(handler).unwrap_or_default();
            let known = self.touched.recall(&line, |raw| serde_json::from_str(raw).ok());
            let was_plain = self.touched.plain_places.remove(&self.place_of(handler));
            known.filter(|_| !was_plain).unwrap_or_else(|| json_string(&line))
        };
        self.document.replace_raw(&handler.command_pointer(), &spelling)
    }
}

fn json_string(text: &str) -> String {
    Value::from(text).to_string()
}
