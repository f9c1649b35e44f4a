//! `--time-all-hooks`: makes the shim an agent's shell prefix, in front of any that was set.
//!
//! Every Bash command depends on the prefix. So it is a script beside the settings, which still
//! runs the command if the shim or its state has been deleted.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use serde_json::Value;

use super::change::Change;
use super::detect::as_text;
use super::hooks_file::HooksFile;
use crate::{platform, shell};

pub const SCRIPT: &str = "hooktrail-prefix";

/// A prefix is a program and, from this on, its options.
const OPTIONS: &str = " -";

pub fn script_path(hooks_file: &Path) -> PathBuf {
    hooks_file.with_file_name(SCRIPT)
}

pub fn ensure_possible(hooks_file: &Path) -> anyhow::Result<()> {
    ensure!(platform::HAS_POSIX_SHELL, "--time-all-hooks needs Linux or macOS");
    ensure!(
        !as_text(hooks_file)?.contains(OPTIONS),
        "--time-all-hooks cannot work from a folder with {OPTIONS:?} in its path"
    );
    Ok(())
}

impl HooksFile<'_> {
    /// `shim` is the words that start `prefix`. Returns the change to the script.
    pub fn set_prefix(
        &mut self,
        variable: &str,
        hooks_file: &Path,
        shim: &[String],
    ) -> anyhow::Result<Change> {
        let path = script_path(hooks_file);
        let (own, pointer) = (Value::from(as_text(&path)?), format!("/env/{variable}"));
        match self.document.raw(&pointer).map(str::to_owned) {
            Some(_) if self.document.value()["env"][variable] == own => {}
            Some(_) if self.has_own_prefix(variable) => {
                self.document.replace_raw(&pointer, &own.to_string())?;
            }
            Some(spelling) => {
                self.touched.earlier_prefix = serde_json::from_str(&spelling).ok();
                self.touched.earlier_prefix_spelling = Some(spelling);
                self.document.replace_raw(&pointer, &own.to_string())?;
            }
            None => {
                // One that the user's shell exports would be hidden by the setting.
                self.touched.earlier_prefix =
                    std::env::var(variable).ok().filter(|set| !set.ends_with(SCRIPT));
                self.touched.earlier_prefix_spelling = None;
                let env = self.ensure_member("", "env", "{}")?;
                self.append(&env, Some(variable), &own.to_string())?;
            }
        }
        let earlier = self.touched.earlier_prefix.as_deref().filter(|prefix| !prefix.is_empty());
        Ok(Change { after: Some(script(shim, earlier)), executable: true, ..Change::of(&path)? })
    }

    pub fn unset_prefix(&mut self, variable: &str) -> anyhow::Result<()> {
        let pointer = format!("/env/{variable}");
        if self.has_own_prefix(variable) {
            match self.touched.earlier_prefix_spelling.take() {
                Some(spelling) => self.document.replace_raw(&pointer, &spelling)?,
                None => self.remove(&pointer)?,
            }
        }
        Ok(())
    }

    /// In whichever folder: the settings may have been moved or copied.
    fn has_own_prefix(&self, variable: &str) -> bool {
        self.document.value()["env"][variable].as_str().is_some_and(|set| set.ends_with(SCRIPT))
    }
}

fn script(shim: &[String], earlier: Option<&str>) -> String {
    // Unlike some other shells, bash passes on every variable. With -p it reads no file of its own.
    let interpreter = if Path::new("/bin/bash").exists() { "/bin/bash -p" } else { "/bin/sh" };
    let earlier = earlier.map(|prefix| match prefix.split_once(OPTIONS) {
        Some((program, options)) => format!("{} -{options} ", shell::quote(program)),
        None => format!("{} ", shell::quote(prefix)),
    });
    let (program, through) = (shell::join(&shim[..1]), earlier.as_deref().unwrap_or_default());
    let fallback = earlier.as_deref().unwrap_or("\"${SHELL:-/bin/sh}\" -c ");
    format!(
        "#!{interpreter}\n\
         # Written by `hooktrail-shim install --time-all-hooks`, and removed by `uninstall`.\n\
         [ -x {program} ] && exec {} -- {through}\"$@\"\n\
         exec {fallback}\"$@\"\n",
        shell::join(shim)
    )
}
