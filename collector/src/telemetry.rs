//! The collector's own logs and traces.

use std::io::IsTerminal;

use tracing_subscriber::EnvFilter;

/// Keep it until the process ends.
pub struct Telemetry;

impl Telemetry {
    pub fn start() -> Self {
        let level =
            EnvFilter::try_from_env("HOOKTRAIL_LOG").unwrap_or_else(|_| "info,sqlx=warn".into());
        let logs = tracing_subscriber::fmt().with_env_filter(level).with_writer(std::io::stderr);
        logs.with_ansi(std::io::stderr().is_terminal()).init();
        Self
    }
}
