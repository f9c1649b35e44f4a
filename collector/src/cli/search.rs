//! `hooktrail search`.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use hooktrail_core::wire::Refusal;
use url::Url;

use crate::app::config::{Config, Flags};
use crate::identity::Scope;
use crate::query::filter::{self, Filter, FilterError};
use crate::query::terminal::{Table, visible};
use crate::query::{
    self, CallItem, EventItem, Format, Item, RecordItem, RunItem, Search, SessionItem, SortOrder,
};

const TABLE_ROWS: u32 = 50;
/// The longest silence from a collector.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Search the tool calls, events, hook runs, sessions or records
    Search(Args),
}

#[derive(clap::Args)]
pub(super) struct Args {
    /// For example: 'outcome:blocked tool:Bash user:ana* -project:sandbox "rm -rf" since:7d'
    #[arg(allow_hyphen_values = true)]
    filter: Option<String>,
    #[arg(hide = true)]
    more: Vec<String>,
    /// What to list
    #[arg(long = "in", value_enum, ignore_case = true, default_value = "tool-calls")]
    list: ListName,
    #[arg(long, value_enum, ignore_case = true, default_value = "table")]
    format: Output,
    /// The most items to print [default: 50 in a table, otherwise all]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
    /// Start with the oldest
    #[arg(long)]
    oldest_first: bool,
    /// Ask this collector, in place of opening the database
    #[arg(long, env = "HOOKTRAIL_URL", requires = "token")]
    url: Option<Url>,
    /// A member, auditor or admin token, for --url
    #[arg(long, env = "HOOKTRAIL_TOKEN", hide_env_values = true)]
    token: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ListName {
    #[value(alias = "calls")]
    ToolCalls,
    Events,
    #[value(alias = "runs")]
    HookRuns,
    Sessions,
    Records,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Output {
    Table,
    Jsonl,
    Csv,
}

type Chunks = BoxStream<'static, anyhow::Result<Vec<u8>>>;

pub(super) async fn run(Command::Search(args): Command, flags: &Flags) -> anyhow::Result<ExitCode> {
    let printed = match args.list {
        ListName::ToolCalls => {
            let fields = &["time", "user", "project", "tool", "outcome", "decided_by", "summary"];
            print::<CallItem>(&args, flags, fields).await
        }
        ListName::Events => {
            let fields = &["time", "user", "project", "event", "tool", "summary"];
            print::<EventItem>(&args, flags, fields).await
        }
        ListName::HookRuns => {
            let fields = &["time", "user", "hook", "event", "duration_ms", "verdict", "reason"];
            print::<RunItem>(&args, flags, fields).await
        }
        ListName::Sessions => {
            let fields = &["started", "user", "session_id", "state", "calls", "blocks", "title"];
            print::<SessionItem>(&args, flags, fields).await
        }
        ListName::Records => {
            let fields = &["id", "time", "user", "kind", "event", "content"];
            print::<RecordItem>(&args, flags, fields).await
        }
    };
    match printed {
        Err(error) if error.downcast_ref().is_some_and(is_closed_pipe) => Ok(ExitCode::SUCCESS),
        printed => printed.map(|()| ExitCode::SUCCESS),
    }
}

fn is_closed_pipe(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}

async fn print<T: Item>(
    args: &Args,
    flags: &Flags,
    fields: &'static [&'static str],
) -> anyhow::Result<()> {
    let mut out = io::BufWriter::new(io::stdout());
    if args.format == Output::Table {
        let (mut table, mut more) = (Table::new(fields), false);
        let rows = args.limit.unwrap_or(TABLE_ROWS) as usize;
        each_line(fetch::<T>(args, flags, Format::JsonLines, rows + 1).await?, |line| {
            more = table.items() == rows;
            if !more {
                table.push(&serde_json::from_str(line).context("the answer is not JSON Lines")?);
            }
            Ok(())
        })
        .await?;
        if table.items() == 0 {
            eprintln!("Nothing matches.");
            return Ok(());
        }
        table.lines().try_for_each(|line| writeln!(out, "{line}"))?;
        out.flush()?;
        if more {
            writeln!(
                io::stderr(),
                "There are more. Raise --limit, or give --format jsonl for all."
            )?;
        }
        return Ok(());
    }
    let format = if args.format == Output::Csv { Format::Csv } else { Format::JsonLines };
    let limit = args.limit.map_or(usize::MAX, |limit| limit as usize);
    // CSV has no escapes, so a file gets it as it is.
    let as_it_is = format == Format::Csv && !io::stdout().is_terminal();
    each_line(fetch::<T>(args, flags, format, limit).await?, |line| {
        let line = if as_it_is { line.to_owned() } else { visible(line.trim_end()) + "\n" };
        Ok(out.write_all(line.as_bytes())?)
    })
    .await?;
    Ok(out.flush()?)
}

async fn fetch<T: Item>(
    args: &Args,
    flags: &Flags,
    format: Format,
    limit: usize,
) -> anyhow::Result<Chunks> {
    let filter = args.filter().map_err(|error| anyhow!(error.with_caret()))?;
    let Some((url, token)) = args.url.as_ref().zip(args.token.as_ref()) else {
        let store = super::open_existing(&Config::load(flags)?).await?;
        let order = if args.oldest_first { SortOrder::Oldest } else { SortOrder::Newest };
        let search = Search { order, ..Search::new(filter, Scope::Everyone) };
        return Ok(query::download::<T>(store, search, format, limit).err_into().boxed());
    };
    let list = url.join(&format!("/api/v1/{}", T::LIST)).context("--url must start with http")?;
    let order = if args.oldest_first { "oldest" } else { "newest" };
    let client = reqwest::Client::builder().connect_timeout(PATIENCE).read_timeout(PATIENCE);
    let request = client.build()?.get(list).bearer_auth(token.trim());
    let request = request.query(&[("q", filter.to_string()), ("limit", limit.to_string())]);
    let response = request.query(&[("format", format.as_str()), ("order", order)]).send().await;
    let response = response.map_err(reqwest::Error::without_url);
    let response = response.with_context(|| format!("cannot reach {}", url.authority()))?;
    let status = response.status();
    if !status.is_success() {
        let cause = response.json().await.map_or(String::new(), |it: Refusal| visible(&it.error));
        bail!("the collector answered {status}. {cause}");
    }
    let chunks = stream::try_unfold(response, async |mut response| {
        let chunk = response.chunk().await.context("the answer broke off, and is not complete")?;
        Ok(chunk.map(|chunk| (chunk.to_vec(), response)))
    });
    Ok(chunks.boxed())
}

async fn each_line(
    mut chunks: Chunks,
    mut take: impl FnMut(&str) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut pending = Vec::new();
    while let Some(chunk) = chunks.try_next().await? {
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            pending.extend(piece);
            if pending.ends_with(b"\n") {
                take(&String::from_utf8_lossy(&std::mem::take(&mut pending)))?;
            }
        }
    }
    Ok(())
}

impl Args {
    /// Among several arguments, plain words that the shell's quotes kept together are a phrase.
    fn filter(&self) -> Result<Filter, FilterError> {
        let part = |text: &String| match text.contains(' ') && !self.more.is_empty() {
            true if text.contains([':', '"']) => format!("({text})"),
            true => filter::quote(text),
            false => text.clone(),
        };
        self.filter.iter().chain(&self.more).map(part).collect::<Vec<_>>().join(" ").parse()
    }
}
