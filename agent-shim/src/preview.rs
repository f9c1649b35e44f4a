//! `redact`: shows events as they would leave this machine, by the hook's own code.

use std::io::{self, BufRead, Read, Write};

use crate::files;
use crate::hook::{self, MAX_INPUT_BYTES};
use crate::state::{Rules, State};

pub fn run(state: &State) -> anyhow::Result<()> {
    let rules = match state.rules() {
        Some(rules) => rules,
        None => {
            eprintln!("hooktrail-shim: not enrolled, so this is the default policy");
            Rules::provisional()?
        }
    };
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
