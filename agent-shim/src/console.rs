//! Output for people. A reader that has left, as in `install | head`, stops no command halfway,
//! where the standard macros would panic.

/// Writes to stdout.
macro_rules! say {
    ($($words:tt)*) => {{
        use std::io::Write as _;
        let _ = writeln!(std::io::stdout(), $($words)*);
    }};
}

/// Writes to stderr.
macro_rules! complain {
    ($($words:tt)*) => {{
        use std::io::Write as _;
        let _ = writeln!(std::io::stderr(), $($words)*);
    }};
}

macro_rules! warn {
    ($($words:tt)*) => {
        complain!("warning: {}", format_args!($($words)*))
    };
}
