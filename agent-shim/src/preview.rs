//! `redact`: shows events as they would leave this machine, by the hook's own code.

use std::io::{self, BufRead, Read, Write};

use crate::files;
use crate::hook::{self, MAX_INPUT_BYTES};
use crate::ship::{Uplink, WAIT_FOR_POLICY};
use crate::state::{Rules, State};

pub fn run(state: &State) -> anyhow::Result<()> {
    let rules = current_rules(state)?;
    let (mut stdin, mut stdout) = (io::stdin().lock(), io::stdout().lock());
    let capture = rules.capture();
    let mut line = Vec::new();
    while stdin.by_ref().take(MAX_INPUT_BYTES as u64).read_until(b'\n', &mut line)? > 0 {
        if !line.trim_ascii().is_empty() {
            let (record, _) = hook::capture_input(&line, None, 0, &capture);
            match stdout.write_all(&files::to_json(&record.body)?) {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => break,
                written => written?,
            }
        }
        line.clear();
    }
    Ok(())
}

/// A shipper would fetch the policy before it sent these events, so the same is done here.
fn current_rules(state: &State) -> io::Result<Rules> {
    let fetch = || anyhow::Ok(Uplink::open(state)?.check_in(WAIT_FOR_POLICY)?);
    let failure = state.is_set_up().then(fetch).and_then(Result::err);
    let rules = state.rules();
    let policy = if rules.is_some() { "the policy as last received" } else { "the default policy" };
    match failure {
        Some(failure) => warn!("this is {policy}, since the check-in failed: {failure:#}"),
        None if rules.is_none() => warn!("this is {policy}, since the shim is not enrolled"),
        None => {}
    }
    rules.map_or_else(Rules::provisional, Ok)
}
