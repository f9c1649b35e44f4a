//! The standard macros panic once their reader has left, as in `erase --yes | head -1`, and would
//! stop a command halfway. In this folder, these take their place.

use std::fmt::Arguments;
use std::io::{self, ErrorKind, Write};

macro_rules! println {
    ($($words:tt)*) => {{
        $crate::cli::console::output(format_args!($($words)*));
    }};
}

macro_rules! eprintln {
    ($($words:tt)*) => {{
        $crate::cli::console::remark(format_args!($($words)*));
    }};
}

/// Any other failure, such as a full disk, must not pass for success.
pub(super) fn output(line: Arguments) {
    if let Err(error) = writeln!(io::stdout(), "{line}")
        && error.kind() != ErrorKind::BrokenPipe
    {
        eprintln!("hooktrail: cannot write the output: {error}");
        std::process::exit(1);
    }
}

pub(super) fn remark(line: Arguments) {
    let _ = writeln!(io::stderr(), "{line}");
}
