//! `hooktrail demo`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::ensure;

use super::serve::stop_on_signal;
use crate::app::config::{Flags, Listen};
use crate::demo::Demo;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Run a throwaway collector with a made-up fleet, to look around in
    Demo {
        /// The address to listen on [default: a free port on 127.0.0.1]
        #[arg(long, value_name = "ADDR")]
        listen: Option<Listen>,
        /// How many days of history to make up
        #[arg(long, default_value_t = 14, value_parser = clap::value_parser!(i64).range(1..=400))]
        days: i64,
    },
}

/// The database flags are left unread, so that made-up records can never reach a real log.
pub(super) async fn run(command: Command, _flags: &Flags) -> anyhow::Result<ExitCode> {
    let Command::Demo { listen, days } = command;
    let loopback = listen.is_none_or(|it| it.0.ip().is_loopback());
    ensure!(loopback, "the demo listens on loopback only; give --listen 127.0.0.1:PORT");
    let demo = Demo::open(listen).await?;
    stop_on_signal(demo.app().workers.shutdown().clone())?;
    let greeting = format!(
        "\nThe demo is ready. Open {}\nand sign in with this admin token:\n\n    {}\n\n\
         Every person, machine and secret in it is made up. Ctrl-C stops it and deletes it.\n",
        demo.app().site.public_url,
        demo.admin_token,
    );
    println!("Making up the history of a small fleet…");
    demo.run(days, || std::io::stdout().write_all(greeting.as_bytes())).await?;
    Ok(ExitCode::SUCCESS)
}
