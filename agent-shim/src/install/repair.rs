//! Gives a fallback to the hooks that an earlier release wrote without one.
//!
//! The shipper does this as it starts, so an upgrade needs no second `install`. It adds no hook and
//! wraps none, and it leaves each hook that the user has trusted as it is.

use std::path::Path;

use hooktrail_core::dialects::handlers::Handler;
use hooktrail_core::dialects::{self, Installable, Version};

use super::change::Change;
use super::hooks_file::HooksFile;
use super::plan::Invocation;
use super::receipt::{Receipt, Touched};
use super::wrapping::{has_fallback, inner_line, with_fallback};
use super::wrapping_toml::edit_commands;
use super::{shell_prefix, status};
use crate::machine::ThisMachine;
use crate::state::State;

/// `doctor` reports what cannot be repaired, such as settings in a read-only folder.
pub fn repair(state: &State) {
    let Ok(receipt) = Receipt::of_user(state) else { return };
    // Without these the home has been copied, and its settings still name the original.
    let (Some(program), Some(folder)) = (receipt.program, receipt.state) else { return };
    let invocation =
        Invocation { program, state: vec!["--state".to_owned(), folder.display().to_string()] };

    for (path, mut touched) in receipt.files {
        let Some(dialect) = dialects::installable(&touched.agent) else { continue };
        let _ = repair_hooks_file(dialect, &path, &mut touched);
        let _ = repair_toml_file(dialect, &path);
        let _ = repair_prefix(dialect, &path, &invocation, &touched);
    }
}

fn repair_hooks_file(
    dialect: &dyn Installable,
    path: &Path,
    touched: &mut Touched,
) -> anyhow::Result<()> {
    let version = touched.version.as_deref().and_then(Version::find);
    let mut change = Change::of(path)?;

    HooksFile::edit(&mut change, dialect.profile().layout, touched, |file| {
        let settings = file.document.value();
        for handler in
            file.layout.handlers(&settings).filter(|found| needs_repair(dialect, path, found))
        {
            if handler.is_wrapped() {
                file.add_fallback(&handler)?;
            } else {
                let renewed =
                    dialect.handler(&ThisMachine, handler.event, &handler.invocation(), version);
                file.document.replace_raw(&handler.pointer(), &renewed.to_string())?;
            }
        }
        Ok(())
    })?;
    change.apply(false)
}

fn repair_toml_file(dialect: &dyn Installable, hooks_file: &Path) -> anyhow::Result<()> {
    let Some(name) = dialect.profile().toml_file else { return Ok(()) };
    let path = hooks_file.with_file_name(name);

    let change = edit_commands(&path, |handler, _| {
        let is_due = needs_repair(dialect, &path, handler) && inner_line(handler).is_some();
        is_due.then(|| toml_edit::Value::from(with_fallback(handler)).to_string())
    })?;
    change.apply(false)
}

fn repair_prefix(
    dialect: &dyn Installable,
    hooks_file: &Path,
    invocation: &Invocation,
    touched: &Touched,
) -> anyhow::Result<()> {
    let Some(prefix) = &dialect.profile().shell_prefix else { return Ok(()) };
    let settings = status::read_settings(dialect, hooks_file)?;
    let script = shell_prefix::script_path(hooks_file);

    if settings["env"][prefix.variable].as_str().map(Path::new) != Some(&script) {
        return Ok(());
    }
    shell_prefix::write_script(&script, dialect, prefix, invocation, touched)?.apply(false)
}

fn needs_repair(dialect: &dyn Installable, file: &Path, handler: &Handler) -> bool {
    handler.is_installed()
        && !has_fallback(handler)
        && !dialect.is_reviewed(&ThisMachine, file, handler)
}
