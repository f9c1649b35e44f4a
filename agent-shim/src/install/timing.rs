//! Chooses how the hooks of others are timed.
//!
//! A user's own hooks are wrapped, which survives the copying of their settings. A managed install
//! cannot edit those, and so sets the agent's shell prefix where it has one.

use std::path::Path;

use anyhow::ensure;
use hooktrail_core::dialects::Installable;
use serde_json::Value;

use super::receipt::Touched;
use super::{Options, shell_prefix};
use crate::machine::ThisMachine;

#[derive(Clone, Copy)]
pub struct Timing {
    pub wraps: bool,
    pub sets_prefix: bool,
}

impl Timing {
    /// Also notes the options in `touched`, since they hold for later installs.
    pub fn choose(
        dialect: &dyn Installable,
        hooks_file: &Path,
        managed_settings: &Value,
        options: &Options,
        touched: &mut Touched,
    ) -> anyhow::Result<Self> {
        let prefix = dialect.profile().shell_prefix.as_ref();
        let is_asked_for = options.wrap || options.time_all_hooks;
        touched.no_timing = options.no_timing || (touched.no_timing && !is_asked_for);
        touched.wraps = !touched.no_timing && (touched.wraps || options.wrap);
        touched.times_all_hooks = !touched.no_timing
            && prefix.is_some()
            && (touched.times_all_hooks || options.time_all_hooks);
        if touched.times_all_hooks
            && !options.managed
            && let Some(sign) = shell_prefix::sign_of_sharing(hooks_file)
        {
            let cause = format!(
                "{sign}, so other machines may use these settings, and without this machine's \
                 script no guard and no command would start there"
            );
            ensure!(!options.time_all_hooks, "leave out --time-all-hooks: {cause}");
            warn!("--time-all-hooks is taken back: {cause}");
            touched.times_all_hooks = false;
        }
        if touched.times_all_hooks {
            shell_prefix::ensure_possible(hooks_file)?;
        }

        let sets_prefix = if options.managed {
            !touched.no_timing
                && shell_prefix::can_find_hidden()
                && prefix.is_some_and(|prefix| !(prefix.is_managed_elsewhere)(&ThisMachine))
        } else {
            touched.times_all_hooks
        };
        let has_prefix =
            sets_prefix || shell_prefix::script_in(dialect, managed_settings).is_some();

        Ok(Self { wraps: touched.wraps || !(touched.no_timing || has_prefix), sets_prefix })
    }
}
