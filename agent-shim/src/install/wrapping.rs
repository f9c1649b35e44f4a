//! Puts `wrap` around the user's own command hooks, and takes it off again to the byte.

use serde_json::Value;

use super::handlers::{self, Handler};
use super::hooks_file::HooksFile;
use super::receipt::Touched;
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

/// A hook for a shell other than POSIX could not be quoted safely.
pub fn can_wrap(handler: &Handler) -> bool {
    let fields = handler.fields;
    let quotable = platform::HAS_POSIX_SHELL && fields["shell"] != "powershell";
    let left_alone = handler.runs_in_background()
        || handler.is_own()
        || handler.is_wrapped()
        || handlers::runs_shim(handler.command())
        || handler.command().trim().is_empty();
    !left_alone && (quotable || fields["args"].is_array())
}

/// In `shell -c line`, `$0` is that shell. So the hook runs in the one that the agent chose.
pub fn wrapped_line(wrapper: &[String], line: &str) -> String {
    format!("{} --shell \"$0\" -- {}", shell::join(wrapper), shell::quote(line))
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
    /// `wrapper` is the words up to `--`. Returns how many hooks are wrapped.
    pub fn wrap(&mut self, wrapper: &[String], has_exec_form: bool) -> anyhow::Result<usize> {
        // The shim may have moved since.
        self.unwrap()?;
        let settings = self.document.value();
        let wrappable: Vec<_> = handlers::all(&settings).filter(can_wrap).collect();
        for handler in &wrappable {
            let command = handler.pointer() + "/command";
            let spelling = self.document.raw(&command).unwrap_or_default().to_owned();
            let replacement = match wrapper {
                [program, flags @ ..] if handler.fields["args"].is_array() => {
                    if !has_exec_form {
                        continue;
                    }
                    let flags = flags.iter().map(String::as_str).chain(["--no-shell", "--"]);
                    let raws: Vec<_> = flags.map(json_string).chain([spelling]).collect();
                    self.document.prepend(&(handler.pointer() + "/args"), &raws)?;
                    program.clone()
                }
                _ => {
                    self.touched.remember(&spelling, &json_string(handler.command()));
                    wrapped_line(wrapper, handler.command())
                }
            };
            self.document.replace_raw(&command, &json_string(&replacement))?;
        }
        Ok(handlers::all(&self.document.value()).filter(Handler::is_wrapped).count())
    }

    pub fn unwrap(&mut self) -> anyhow::Result<()> {
        let settings = self.document.value();
        for handler in handlers::all(&settings) {
            let Some(inner) = inner_words(&handler).filter(|inner| !inner.is_empty()) else {
                continue;
            };
            let pointer = handler.pointer();
            let spelling = if let Some(arguments) = handler.fields["args"].as_array() {
                let place = arguments.len() - inner.len();
                let spelling = self
                    .document
                    .raw(&format!("{pointer}/args/{place}"))
                    .unwrap_or_default()
                    .to_owned();
                self.document.remove_first(&format!("{pointer}/args"), place + 1)?;
                spelling
            } else {
                let line = inner_line(&handler).unwrap_or_default();
                let known = self.touched.recall(&line, |raw| serde_json::from_str(raw).ok());
                known.unwrap_or_else(|| json_string(&line))
            };
            self.document.replace_raw(&(pointer + "/command"), &spelling)?;
        }
        Ok(())
    }
}

fn json_string(text: &str) -> String {
    Value::from(text).to_string()
}
