//! `hooktrail search`.

mod report;

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use hooktrail_core::wire::Refusal;
use serde_json::{Value, json};
use url::Url;

use self::report::Report;
use crate::app::config::{Config, Flags};
use crate::identity::Scope;
use crate::log::AuditAction;
use crate::query::filter::{self, Filter, FilterError};
use crate::query::shown;
use crate::query::terminal::{Table, visible};
use crate::query::{
    self, CallItem, Download, EventItem, Format, Item, PageCursor, PageEnd, RecordItem, RunItem,
    Search, SessionItem, SortOrder,
};
use crate::web::audit::Trail;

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
    /// Go on where a search with the same filter was stopped
    #[arg(long)]
    cursor: Option<PageCursor>,
    /// Ask this collector, in place of opening the database
    #[arg(long, env = "HOOKTRAIL_URL", requires = "token")]
    url: Option<Url>,
    /// A member, auditor, analyst or admin token, for --url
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
        printed => printed,
    }
}

fn is_closed_pipe(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}

async fn print<T: Item>(
    args: &Args,
    flags: &Flags,
    fields: &'static [&'static str],
) -> anyhow::Result<ExitCode> {
    let filter = args.filter().map_err(|error| anyhow!(error.with_caret()))?;
    let is_scan = filter.needs_scan(T::TARGET);
    let limit = args.limit.or((args.format == Output::Table).then_some(TABLE_ROWS));
    let limit = limit.map_or(usize::MAX, |limit| limit as usize);

    let mut printer = Printer::new::<T>(args.format, fields);
    let mut report = Report::new(T::NOUN, args.format == Output::Table);
    let search = async {
        each_page(fetch::<T>(args, flags, filter, limit).await?, |lines, end| {
            report.clear_progress();
            printer.print(lines)?;
            report.note(lines.len(), end);
            Ok(())
        })
        .await
    };
    let ended = tokio::select! {
        ended = search => ended,
        _ = tokio::signal::ctrl_c(), if is_scan => Err(anyhow!("the search was stopped")),
    };

    report.clear_progress();
    printer.finish()?;
    report.finish(ended.is_ok())?;
    ended.map(|()| ExitCode::SUCCESS)
}

/// Prints items, which come as lines of JSON.
struct Printer {
    output: Output,
    table: Table,
    columns: Vec<String>,
    has_started: bool,
}

impl Printer {
    fn new<T: Item>(output: Output, fields: &'static [&'static str]) -> Self {
        let (table, columns) = (Table::new(fields), query::columns::<T>());
        Self { output, table, columns, has_started: false }
    }

    fn print(&mut self, lines: &[String]) -> anyhow::Result<()> {
        let mut bytes = Vec::new();
        if self.output == Output::Csv && !std::mem::replace(&mut self.has_started, true) {
            bytes = Format::Csv.start(&self.columns);
        }
        for line in lines {
            let item =
                || serde_json::from_str::<Value>(line).context("the answer is not JSON Lines");
            match self.output {
                Output::Table => self.table.push(&item()?),
                Output::Csv => Format::Csv.write(&mut bytes, &self.columns, &item()?, false),
                Output::Jsonl => bytes.extend(line.bytes()),
            }
        }

        // CSV has no escapes, so a file gets it as it is.
        if self.output != Output::Csv || io::stdout().is_terminal() {
            let text = String::from_utf8_lossy(&bytes).into_owned();
            bytes = text.lines().flat_map(|line| (visible(line) + "\n").into_bytes()).collect();
        }
        let mut out = io::stdout().lock();
        out.write_all(&bytes)?;
        Ok(out.flush()?)
    }

    fn finish(&self) -> io::Result<()> {
        if self.table.items() == 0 {
            return Ok(());
        }
        let mut out = io::BufWriter::new(io::stdout());
        self.table.lines().try_for_each(|line| writeln!(out, "{line}"))?;
        out.flush()
    }
}

/// JSON Lines, with a line after each page that says how far the search has got.
async fn fetch<T: Item>(
    args: &Args,
    flags: &Flags,
    filter: Filter,
    limit: usize,
) -> anyhow::Result<Chunks> {
    let format = Format::JsonLines;
    let Some((url, token)) = args.url.as_ref().zip(args.token.as_ref()) else {
        let store = super::open_existing(&Config::load(flags)?).await?;
        let order = if args.oldest_first { SortOrder::Oldest } else { SortOrder::Newest };
        let action = match args.format {
            Output::Table => AuditAction::ContentViewed,
            Output::Jsonl | Output::Csv => AuditAction::ContentDownloaded,
        };
        let details = json!({"command": format!("hooktrail search --in {}", T::LIST)});
        let trail = super::trail(&store, action, details, &filter.to_string());

        let search = Search { order, cursor: args.cursor, ..Search::new(filter, Scope::Everyone) };
        let download = Download { store, search, format, limit, with_progress: true };
        let pages = download.pages::<T>().map_ok(|(bytes, _)| bytes).err_into().boxed();
        return Ok(logged(pages, trail));
    };
    let list = url.join(&format!("/api/v1/{}", T::LIST)).context("--url must start with http")?;
    let order = if args.oldest_first { "oldest" } else { "newest" };
    let client = reqwest::Client::builder().connect_timeout(PATIENCE).read_timeout(PATIENCE);
    let request = client.build()?.get(list).bearer_auth(token.trim());
    let request = request.query(&[("q", filter.to_string()), ("limit", limit.to_string())]);
    let cursor = args.cursor.map(|cursor| cursor.to_string()).unwrap_or_default();
    let request = request.query(&[("cursor", cursor.as_str()), ("progress", "true")]);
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

/// An account that can only read must still be able to search, so a failure is only told, once.
fn logged(pages: Chunks, trail: Trail) -> Chunks {
    let start = (shown::in_each(pages).boxed(), trail, false);
    let pages = stream::unfold(start, |(mut pages, trail, mut has_warned)| async move {
        let (page, sessions) = pages.next().await?;
        if page.is_ok()
            && let Err(error) = trail.note(sessions).await
            && !std::mem::replace(&mut has_warned, true)
        {
            eprintln!("This search could not be noted in the audit log: {error}");
        }
        Some((page, (pages, trail, has_warned)))
    });
    pages.boxed()
}

/// Only whole pages are handed on, so that going on from the last one repeats nothing.
async fn each_page(
    mut chunks: Chunks,
    mut take: impl FnMut(&[String], PageEnd) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let (mut pending, mut lines) = (Vec::new(), Vec::new());
    while let Some(chunk) = chunks.try_next().await? {
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            pending.extend(piece);
            if !pending.ends_with(b"\n") {
                continue;
            }
            let line = String::from_utf8_lossy(&std::mem::take(&mut pending)).into_owned();
            if line.starts_with(PageEnd::LEAD) {
                let end = serde_json::from_str(&line).context("the answer is not JSON Lines")?;
                take(&std::mem::take(&mut lines), end)?;
            } else {
                lines.push(line);
            }
        }
    }
    ensure!(pending.is_empty() && lines.is_empty(), "the answer broke off, and is not complete");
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
