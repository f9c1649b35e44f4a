//! Makes the shim an agent's shell prefix, for `--time-all-hooks` and `--managed`. Any prefix that
//! was set still runs.
//!
//! Every Bash command depends on the prefix. So it is a script beside the settings, which still
//! runs the command if the shim is gone or half written.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use hooktrail_core::dialects::{Hazard, Installable, Machine, ShellPrefix};
use hooktrail_core::launcher::READY;
use serde_json::Value;

use super::change::Change;
use super::detect::as_text;
use super::hooks_file::HooksFile;
use super::plan::Invocation;
use super::receipt::Touched;
use super::status::Inspection;
use crate::machine::ThisMachine;
use crate::{platform, project, shell};

pub const SCRIPT: &str = "hooktrail-prefix";

/// A prefix is a program and, from this on, its options.
const OPTIONS: &str = " -";

pub fn script_path(hooks_file: &Path) -> PathBuf {
    hooks_file.with_file_name(SCRIPT)
}

/// The script that these settings name as the prefix.
pub fn script_in<'a>(dialect: &dyn Installable, settings: &'a Value) -> Option<&'a str> {
    let prefix = dialect.profile().shell_prefix.as_ref()?;
    settings["env"][prefix.variable].as_str().filter(|set| set.ends_with(SCRIPT))
}

/// A managed prefix hides each user's own, and is safe only where it can find that one.
pub fn can_find_hidden() -> bool {
    cfg!(target_os = "linux") && Path::new("/bin/bash").exists()
}

pub fn ensure_possible(hooks_file: &Path) -> anyhow::Result<()> {
    ensure!(platform::HAS_POSIX_SHELL, "--time-all-hooks needs Linux or macOS");
    ensure!(
        !as_text(hooks_file)?.contains(OPTIONS),
        "--time-all-hooks cannot work from a folder with {OPTIONS:?} in its path"
    );
    Ok(())
}

/// A sign that other machines use these settings, such as "/home/ana/.claude is a link". Where the
/// script's path leads nowhere, no guard and no command would start.
pub fn sign_of_sharing(file: &Path) -> Option<String> {
    let folder = file.parent()?;
    let of_its_own = |path: &Path| {
        let what = if path.is_symlink() || platform::has_other_names(path) {
            "a link"
        } else if platform::is_mount_point(path) {
            "a mount of its own"
        } else {
            return None;
        };
        Some(format!("{} is {what}", path.display()))
    };

    of_its_own(file)
        .or_else(|| of_its_own(folder))
        .or_else(|| Some(format!("{} is a git work tree", project::root(folder)?.display())))
}

impl Inspection {
    /// The settings have come to be shared since the prefix was set.
    pub fn shared_prefix(&self) -> Option<Hazard> {
        let script = script_in(self.dialect, self.settings.as_ref().ok()?)?;
        let sign = sign_of_sharing(&self.hooks_file)?;
        Some(Hazard {
            cause: format!("{sign}, and no guard would start on a machine that lacks {script}"),
            remedy: "run `hooktrail-shim install` again, which takes the prefix out".to_owned(),
        })
    }
}

impl HooksFile<'_> {
    pub fn set_prefix(&mut self, variable: &str, script: &Path) -> anyhow::Result<()> {
        let (own, pointer) = (Value::from(as_text(script)?), format!("/env/{variable}"));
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
        Ok(())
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

pub fn write_script(
    path: &Path,
    dialect: &dyn Installable,
    prefix: &ShellPrefix,
    invocation: &Invocation,
    touched: &Touched,
) -> anyhow::Result<Change> {
    let earlier = touched.earlier_prefix.as_deref();
    let earlier = earlier.filter(|prefix| !prefix.is_empty() && !invocation.is_managed());
    let text = script(dialect, prefix, invocation, earlier);
    Ok(Change { after: Some(text), executable: true, ..Change::of(path)? })
}

/// The shells that the agent uses when no prefix is set.
const WITHOUT_PREFIX: &str = r#"is_hook && exec /bin/sh -c "$@"
exec "${SHELL:-/bin/sh}" -c "$@""#;

/// Whoever has a prefix of their own gets that one, untimed, as if the managed one were not there.
const RUN_HIDDEN: &str = r#"[[ $hooktrail_prefix -ef $0 ]] || case $hooktrail_prefix in
  *' -'*) eval "exec \"\${hooktrail_prefix%% -*}\" -${hooktrail_prefix#* -} \"\$@\"" ;;
  ?*) exec "$hooktrail_prefix" "$@" ;;
esac
"#;

fn script(
    dialect: &dyn Installable,
    prefix: &ShellPrefix,
    invocation: &Invocation,
    earlier: Option<&str>,
) -> String {
    // Unlike some other shells, bash passes on every variable. With -p it reads no file of its own.
    let interpreter = if Path::new("/bin/bash").exists() { "/bin/bash -p" } else { "/bin/sh" };
    let program = shell::quote(&invocation.program);
    let shim = shell::join(&invocation.words("prefix", dialect));
    let own_hook =
        ThisMachine.harmless_line(&invocation.words("hook", dialect)).unwrap_or_default();
    let (written_by, first) = match invocation.is_managed() {
        true => ("--managed", format!("{}{RUN_HIDDEN}", prefix.find_hidden)),
        false => {
            let quoted = shell::quote(&own_hook);
            ("--time-all-hooks", format!("[ \"$1\" = {quoted} ] && {{ {own_hook}; exit 0; }}\n"))
        }
    };

    let through = earlier.map(|prefix| match prefix.split_once(OPTIONS) {
        Some((program, options)) => format!("{} -{options} ", shell::quote(program)),
        None => format!("{} ", shell::quote(prefix)),
    });
    let (keep_parent, fallback) = match &through {
        Some(through) => ("", format!("exec {through}\"$@\"")),
        None => (prefix.keep_parent, WITHOUT_PREFIX.to_owned()),
    };
    let through = through.unwrap_or_default();
    let is_hook = prefix.is_hook;

    format!(
        r#"#!{interpreter}
# Written by `hooktrail-shim install {written_by}`, and removed by `uninstall`.
{first}is_hook() {{ {is_hook}; }}
{keep_parent}{{ {program} ready; }} </dev/null >/dev/null 2>&1
[ $? = {READY} ] && [ -x {program} ] && exec {shim} -- {through}"$@"
{fallback}
"#
    )
}
