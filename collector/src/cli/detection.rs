//! `hooktrail detection`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::ensure;
use hooktrail_detection::{Loaded, Problem, Rule, RuleSet};

use crate::app::config::{Config, Flags};
use crate::base::clock;
use crate::base::values::Span;
use crate::findings::Findings;
use crate::findings::rules::{Trial, WouldFind};
use crate::query::terminal::visible;
use crate::views;
use crate::web::show;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Check Sigma rules and run their examples, without touching the database
    Check {
        /// Folders or files [default: those under [findings] in the settings]
        #[arg(value_name = "FOLDER")]
        paths: Vec<PathBuf>,
    },
    /// Show what the rules in a file would have found in the stored history, and store nothing
    Try {
        /// A file or a folder
        file: PathBuf,
        /// How far to go back
        #[arg(long, default_value = "30d", value_name = "TIME")]
        since: Span,
    },
}

pub(super) async fn run(command: Command, flags: &Flags) -> anyhow::Result<ExitCode> {
    match command {
        Command::Check { paths } if paths.is_empty() => {
            let paths = Config::load(flags)?.findings.rule_paths();
            ensure!(!paths.is_empty(), "name a folder, or give a --config with [findings] rules");
            check(&paths)
        }
        Command::Check { paths } => check(&paths),
        Command::Try { file, since } => try_rules(Config::load(flags)?, &file, since).await,
    }
}

fn check(paths: &[PathBuf]) -> anyhow::Result<ExitCode> {
    let Loaded { rules, mut errors, warnings } = RuleSet::load(paths);
    let checked = rules.check(|rule| !rule.is_built_in);
    errors.extend(checked.failures);
    list(&mut std::io::stdout(), &errors, &warnings);

    let loaded = rules.rules().filter(|rule| !rule.is_built_in).count();
    let counts = [
        (loaded, "rule"),
        (checked.examples, "example"),
        (errors.len(), "error"),
        (warnings.len(), "warning"),
    ];
    let counts = counts.map(|(count, noun)| show::counted(count, noun));
    let _ = writeln!(std::io::stdout(), "{}.", counts.join(", "));
    if loaded == 0 && errors.is_empty() {
        eprintln!("No rule was found. Files are read if their names end in .yml or .yaml.");
    }
    Ok(if errors.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn list(output: &mut impl Write, errors: &[Problem], warnings: &[Problem]) {
    for (label, problems) in [("warning", warnings), ("error", errors)] {
        for problem in problems {
            // A reader such as `head` may have had enough.
            let _ = writeln!(output, "{label}: {}", visible(&problem.to_string()));
        }
    }
}

async fn try_rules(config: Config, file: &Path, since: Span) -> anyhow::Result<ExitCode> {
    let is_own = |name: &str| Path::new(name).starts_with(file);
    let is_tried = |rule: &Rule| !rule.is_built_in && is_own(&rule.file);

    // The rules in force may hold the steps of its correlations, and filters that apply to it. But
    // if it is a draft of one of them, the two share an id, and it is tried alone.
    let mut loaded = RuleSet::load(&[vec![file.to_owned()], config.findings.rule_paths()].concat());
    if !loaded.errors.is_empty() {
        loaded = RuleSet::load(&[file]);
    }
    loaded.warnings.retain(|warning| is_own(&warning.file));
    list(&mut std::io::stderr(), &loaded.errors, &loaded.warnings);
    if !loaded.errors.is_empty() {
        return Ok(ExitCode::FAILURE);
    }
    ensure!(loaded.rules.rules().any(is_tried), "{} holds no rule", file.display());

    let store = super::open_existing(&config).await?;
    views::catch_up(&store).await?;
    let findings = Findings { store, settings: config.findings, rules: loaded.rules.into() };
    let since_us = clock::now_us() - since.as_us();
    let trial = Trial { findings: &findings, is_tried: &is_tried, since_us, deadline: None };
    let tally = trial.run(print).await?;
    findings.store.close().await;

    let found = show::counted(tally.findings, "finding");
    let records = show::counted(tally.records, "record");
    eprintln!("In the last {since}: {found}, in {records}. Nothing was stored.");
    for caveat in tally.caveats() {
        eprintln!("{caveat}");
    }
    Ok(ExitCode::SUCCESS)
}

fn print(WouldFind { title, author, severity, at, fields, evidence }: WouldFind) {
    let known = |text: &Option<String>| text.clone().unwrap_or_else(|| "unknown".to_owned());
    let (time, context) = (clock::rfc3339(at.time_us), &at.context);
    let credit = if author.is_empty() { author } else { format!(", by {author}") };
    let fate = context.fate().map(|fate| format!(" The call {fate}.")).unwrap_or_default();
    let (user, host) = (known(&context.user), known(&context.host));

    let mut lines = vec![
        format!("{time}  {severity}  {title}{credit}"),
        format!("{user} on {host}, in the session {}.{fate}", known(&context.session_id)),
        at.what().to_owned(),
    ];
    lines.extend(fields.iter().map(|field| format!("matched {}: {}", field.name, field.value)));
    for step in &evidence {
        lines.push(format!("step at {}: {}", clock::rfc3339(step.time_us), step.what()));
    }

    let lines: Vec<String> = lines.iter().map(|line| visible(line)).collect();
    let _ = writeln!(std::io::stdout(), "{}", lines.join("\n    "));
}
