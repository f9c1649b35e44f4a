//! `hooktrail alert`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, anyhow, ensure};

use crate::alerts::{self, Message, Sender};
use crate::app::config::{Config, DEFAULT_LISTEN, Flags};
use crate::base::clock;
use crate::base::values::Span;
use crate::views;
use crate::web::show;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Try out a channel or a rule
    #[command(subcommand)]
    Alert(Action),
}

#[derive(clap::Subcommand)]
pub(super) enum Action {
    /// Send a sample message through a channel
    Test {
        channel: String,
        /// For a personal channel: an address, topic or member ID
        #[arg(long, value_name = "ADDRESS")]
        to: Option<String>,
    },
    /// Show what a rule would have sent for the stored history, and send nothing
    Try {
        rule: String,
        /// How far to go back
        #[arg(long, default_value = "7d", value_name = "TIME")]
        since: Span,
    },
}

pub(super) async fn run(
    Command::Alert(action): Command,
    flags: &Flags,
) -> anyhow::Result<ExitCode> {
    let config = Config::load(flags)?;
    match action {
        Action::Test { channel, to } => test(&config, &channel, to.as_deref()).await?,
        Action::Try { rule, since } => try_rule(&config, &rule, since).await?,
    }
    Ok(ExitCode::SUCCESS)
}

async fn test(config: &Config, name: &str, to: Option<&str>) -> anyhow::Result<()> {
    let channel = named(&config.channel, "channel", name, |channel| &channel.name)?;
    ensure!(
        to.is_some() || !channel.personal,
        "the channel is personal; give its {} with --to",
        channel.address_label()
    );
    ensure!(to.is_none() || channel.personal, "--to is only for a personal channel");
    let listen = config.listen.map_or(DEFAULT_LISTEN.to_owned(), |listen| listen.0.to_string());
    let url = config.public_url.clone().map_or(format!("http://{listen}"), |url| url.0);
    let sent = Sender::new(channel.clone()).send(&Message::sample(&url), to).await;
    sent.with_context(|| format!("the channel {name:?} failed"))?;
    println!("The channel {name:?} took the sample.");
    Ok(())
}

async fn try_rule(config: &Config, name: &str, since: Span) -> anyhow::Result<()> {
    let rule = named(&config.alert, "alert", name, |rule| &rule.name.0)?;
    let store = super::open_existing(config).await?;
    views::catch_up(&store).await?;
    let mut raised = 0_usize;
    let report = |Message { time, title, text, .. }| {
        raised += 1;
        // A reader such as `head` may have had enough.
        let _ = writeln!(std::io::stdout(), "{time}  {title}\n    {text}");
    };
    let hits = alerts::try_rule(&store, rule, clock::now_us() - since.as_us(), report).await?;
    store.close().await;
    let (alerts, hits) = (show::counted(raised, "alert"), show::counted(hits, "hit"));
    eprintln!("In the last {since}: {alerts}, from {hits}. Nothing was sent.");
    Ok(())
}

fn named<'a, T>(
    all: &'a [T],
    what: &str,
    name: &str,
    name_of: fn(&T) -> &String,
) -> anyhow::Result<&'a T> {
    all.iter().find(|it| name_of(it) == name).ok_or_else(|| {
        let names: Vec<&String> = all.iter().map(name_of).collect();
        anyhow!("no {what} is called {name:?}; the settings (--config) have {names:?}")
    })
}
