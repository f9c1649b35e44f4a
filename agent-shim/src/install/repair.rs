//! Gives a fallback to the hooks that an earlier release wrote without one.
//!
//! The shipper does this as it starts, so an upgrade needs no second `install`. It adds no hook and
//! wraps none, and it leaves each hook that the user has trusted as it is.

use std::path::Path;

use super::change::Change;
use super::handlers::{self, Handler};
use super::hooks_file::HooksFile;
use super::plan::Invocation;
use super::receipt::{Receipt, Touched};
use super::wrapping::{has_fallback, inner_line, with_fallback};
use super::wrapping_toml::edit_commands;
use super::{shell_prefix, status};
use crate::agents::{self, Adapter, Version};
use crate::state::State;

/// `doctor` reports what cannot be repaired, such as settings in a read-only folder.
pub fn repair(state: &State) {
    let Ok(receipt) = Receipt::of_user(state) else { return };
    // Without these the home has been copied, and its settings still name the original.
    let (Some(program), Some(folder)) = (receipt.program, receipt.state) else { return };
    let invocation =
        Invocation { program, state: vec!["--state".to_owned(), folder.display().to_string()] };

    for (path, mut touched) in receipt.files {
        let Some(adapter) = agents::named(&touched.agent) else { continue };
        let _ = repair_hooks_file(adapter, &path, &mut touched);
        let _ = repair_toml_file(adapter, &path);
        let _ = repair_prefix(adapter, &path, &invocation, &touched);
    }
}

fn repair_hooks_file(
    adapter: &dyn Adapter,
    path: &Path,
    touched: &mut Touched,
) -> anyhow::Result<()> {
    let version = touched.version.as_deref().and_then(Version::find);
    let mut change = Change::of(path)?;

    HooksFile::edit(&mut change, touched, |file| {
        let settings = file.document.value();
        for handler in handlers::all(&settings).filter(|found| needs_repair(adapter, path, found)) {
            if handler.is_wrapped() {
                file.add_fallback(&handler)?;
            } else {
                let renewed = adapter.handler(handler.event, &handler.invocation(), version);
                file.document.replace_raw(&handler.pointer(), &renewed.to_string())?;
            }
        }
        Ok(())
    })?;
    change.apply(false)
}

fn repair_toml_file(adapter: &dyn Adapter, hooks_file: &Path) -> anyhow::Result<()> {
    let Some(name) = adapter.profile().toml_file else { return Ok(()) };
    let path = hooks_file.with_file_name(name);

    let change = edit_commands(&path, |handler, _| {
        let is_due = needs_repair(adapter, &path, handler) && inner_line(handler).is_some();
        is_due.then(|| toml_edit::Value::from(with_fallback(handler)).to_string())
    })?;
    change.apply(false)
}

fn repair_prefix(
    adapter: &dyn Adapter,
    hooks_file: &Path,
    invocation: &Invocation,
    touched: &Touched,
) -> anyhow::Result<()> {
    let Some(variable) = adapter.profile().prefix_variable else { return Ok(()) };
    let settings = status::read_settings(hooks_file)?;
    let script = shell_prefix::script_path(hooks_file);

    if settings["env"][variable].as_str().map(Path::new) != Some(&script) {
        return Ok(());
    }
    shell_prefix::write_script(&script, adapter, invocation, touched)?.apply(false)
}

fn needs_repair(adapter: &dyn Adapter, file: &Path, handler: &Handler) -> bool {
    handler.is_installed() && !has_fallback(handler) && !adapter.is_reviewed(file, handler)
}
