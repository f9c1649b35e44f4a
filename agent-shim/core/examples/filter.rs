//! JSON Lines of events in, the same events out under the default policy.
//!
//! It lets `tests/redaction/score.py` run while only this crate is built.

use std::io::{BufRead, Write};

use hooktrail_core::capture::{self, Capture, Policy};

fn main() -> std::io::Result<()> {
    let capture = Capture::new(&Policy::default());
    let mut output = std::io::stdout().lock();
    for line in std::io::stdin().lock().split(b'\n') {
        let line = line?;
        let redacted = match capture::parse(&line) {
            Ok(event) => capture.event(event),
            Err(error) => capture.unparsed(&line, &error),
        };
        writeln!(output, "{}", redacted.value())?;
    }
    Ok(())
}
