//! The commands that people and scripts run. They refuse what they do not understand.

use std::ffi::OsString;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, anyhow, bail, ensure};
use hooktrail_core::dialects::{self, Installable, Version};
use hooktrail_core::text::strip_bom;
use hooktrail_core::wire::{TOKEN_HEX_DIGITS, TOKEN_PREFIX};
use lexopt::{Arg, Parser, ValueExt};

use crate::install::{self, Options, UninstallOptions};
use crate::state::State;
use crate::{clock, doctor, files, import, platform, preview, ship};

const NO_SESSION: &str = "no session has been recorded since the install. If an agent ran, it \
    skipped its hooks, as under `claude --bare`; `hooktrail-shim import` reads its transcript";

pub fn run(command: &str, arguments: &[OsString]) -> anyhow::Result<()> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    let ca_bundle = variable("SSL_CERT_FILE");
    // The shipper has neither, and an agent may be running this command with a repository's.
    platform::forget_variables(&["SSL_CERT_FILE", "SSL_CERT_DIR"]);
    let mut parser = Parser::from_args(arguments);
    match command {
        "install" => {
            let mut options = Options::default();
            options.connection.ca_bundle = ca_bundle.map(Into::into);
            options.token = variable("HOOKTRAIL_ENROLL_TOKEN")
                .map(|token| token.to_string_lossy().into_owned());
            install::install(&install_options(parser, options)?)
        }
        "uninstall" => install::uninstall(&uninstall_options(parser)?),
        "flush" => {
            let mut timeout = ship::DEFAULT_FLUSH_TIMEOUT;
            let mut include_parked = false;
            while let Some(argument) = parser.next()? {
                match argument {
                    Arg::Long("timeout") => timeout = duration(&mut parser, "--timeout")?,
                    Arg::Long("include-parked") => include_parked = true,
                    other => return Err(unexpected(other)),
                }
            }
            let state = State::of_user()?;
            if include_parked {
                ship::include_parked(&state, timeout)?;
            } else if let records @ 1.. = state.spool().parked_records() {
                warn!("{}", ship::parked_notice(records));
            }
            ship::flush(&state, timeout)?;
            if !ship::has_seen_a_session(&state) {
                warn!("{NO_SESSION}");
            }
            Ok(())
        }
        "import" => import::run(&State::of_user()?, &import_options(parser)?),
        "claim" => {
            let secret = parser.value().ok().context("give the code from your account page")?;
            no_options(parser)?;
            ship::claim(&State::of_user()?, &secret.to_string_lossy())
        }
        "doctor" => no_options(parser).and_then(|()| doctor::run(&State::of_user()?)),
        "redact" => no_options(parser).and_then(|()| preview::run(&State::of_user()?)),
        _ => bail!("no such command; see `hooktrail-shim --help`"),
    }
}

fn install_options(mut parser: Parser, mut options: Options) -> anyhow::Result<Options> {
    while let Some(argument) = parser.next()? {
        match argument {
            Arg::Long("url") => options.connection.url = Some(text(&mut parser)?),
            Arg::Long("allow-http") => options.connection.allow_http = true,
            Arg::Long("ca-file") => options.connection.ca_file = Some(parser.value()?.into()),
            Arg::Long("proxy") => options.connection.proxy = Some(text(&mut parser)?),
            Arg::Long("token") => options.token = Some(text(&mut parser)?),
            Arg::Long("token-file") => {
                let token = files::read_text(Path::new(&parser.value()?))?;
                options.token = Some(token.context("--token-file names no file")?);
            }
            Arg::Long("agent") => options.agents.push(agent(&text(&mut parser)?)?),
            Arg::Long("user") => options.user = Some(text(&mut parser)?),
            Arg::Long("host") => options.host = Some(text(&mut parser)?),
            Arg::Long("expires-in") => {
                options.expires_in = Some(duration(&mut parser, "--expires-in")?)
            }
            Arg::Long("spool-limit-mb") => {
                let megabytes: std::num::NonZeroU32 = parser.value()?.parse()?;
                options.spool_limit_bytes = Some(u64::from(megabytes.get()) << 20);
            }
            Arg::Long("agent-version") => {
                let (dialect, version) = agent_version(&text(&mut parser)?)?;
                options.agent_versions.insert(dialect.name(), version);
            }
            Arg::Long("no-timing") => options.no_timing = true,
            Arg::Long("wrap") => options.wrap = true,
            Arg::Long("repair") => options.repair = true,
            Arg::Long("time-all-hooks") => options.time_all_hooks = true,
            Arg::Long("managed") => options.managed = true,
            Arg::Long("dry-run") => options.dry_run = true,
            other => return Err(unexpected(other)),
        }
    }
    ensure!(
        !(options.no_timing && (options.wrap || options.time_all_hooks)),
        "--no-timing cannot go with --wrap or --time-all-hooks"
    );

    let token = options.token.as_deref().map(|token| strip_bom(token).trim());
    ensure!(token != Some(""), "the enrolment token is empty");
    options.token = token.map(str::to_owned);
    // A managed install cannot ask the collector, so a mangled token must be caught here.
    let digits = |token: &str| token.strip_prefix(TOKEN_PREFIX).map(str::len);
    ensure!(
        !options.managed
            || options.token.as_deref().is_none_or(|token| digits(token) == Some(TOKEN_HEX_DIGITS)),
        "that is no Hooktrail token; make one with `hooktrail token create --role enroll`"
    );
    Ok(options)
}

fn uninstall_options(mut parser: Parser) -> anyhow::Result<UninstallOptions> {
    let mut options = UninstallOptions::default();
    while let Some(argument) = parser.next()? {
        match argument {
            Arg::Long("agent") => options.agents.push(agent(&text(&mut parser)?)?),
            Arg::Long("managed") => options.managed = true,
            Arg::Long("dry-run") => options.dry_run = true,
            Arg::Long("discard") => options.discard = true,
            other => return Err(unexpected(other)),
        }
    }
    Ok(options)
}

fn import_options(mut parser: Parser) -> anyhow::Result<import::Options> {
    let mut options = import::Options::default();
    while let Some(argument) = parser.next()? {
        match argument {
            Arg::Long("since") => options.since_us = past_time_us(&text(&mut parser)?)?,
            Arg::Long("dry-run") => options.dry_run = true,
            other => return Err(unexpected(other)),
        }
    }
    Ok(options)
}

fn past_time_us(text: &str) -> anyhow::Result<i64> {
    let now = SystemTime::now();
    let ago =
        humantime::parse_duration(text).ok().map(|age| now.checked_sub(age).unwrap_or(UNIX_EPOCH));
    let dated = || {
        let spellings = [text.to_owned(), format!("{text}T00:00:00")];
        spellings.iter().find_map(|time| humantime::parse_rfc3339_weak(time).ok())
    };
    let time = ago.or_else(dated).filter(|time| *time <= now);
    time.map(clock::epoch_us)
        .context("--since takes an age or a past date in UTC, such as 90d or 2026-01-31")
}

fn no_options(mut parser: Parser) -> anyhow::Result<()> {
    parser.next()?.map_or(Ok(()), |argument| Err(unexpected(argument)))
}

/// A stray word is not repeated: it may be a token.
fn unexpected(argument: Arg) -> anyhow::Error {
    match argument {
        Arg::Value(_) => {
            anyhow!("an argument has no option before it; see `hooktrail-shim --help`")
        }
        option => anyhow!("{}; see `hooktrail-shim --help`", option.unexpected()),
    }
}

fn text(parser: &mut Parser) -> anyhow::Result<String> {
    Ok(parser.value()?.string()?)
}

fn agent(name: &str) -> anyhow::Result<&'static dyn Installable> {
    dialects::installable(name)
        .with_context(|| format!("{name:?} is not one of: {}", agent_names()))
}

pub fn agent_names() -> String {
    Vec::from_iter(dialects::all_installable().map(|dialect| dialect.name())).join(", ")
}

fn agent_version(text: &str) -> anyhow::Result<(&'static dyn Installable, Version)> {
    let parsed = text.split_once('=').and_then(|(name, rest)| Some((name, Version::find(rest)?)));
    let (name, version) = parsed.context("--agent-version takes NAME=MAJOR.MINOR.PATCH")?;
    Ok((agent(name)?, version))
}

/// A bare number is seconds.
fn duration(parser: &mut Parser, option: &str) -> anyhow::Result<Duration> {
    const LONGEST: Duration = Duration::from_secs(3650 * 24 * 60 * 60);
    let text = text(parser)?;
    let parsed =
        text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(&text));
    let sensible = parsed.ok().filter(|time| (Duration::from_secs(1)..=LONGEST).contains(time));
    sensible
        .with_context(|| format!("{option} takes a time from 1s to 3650d, such as 30s, 2h or 7d"))
}
