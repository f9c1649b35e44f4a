//! The shell code in front of a wrapped hook. It stands in the agent's settings, so it goes wherever
//! they go, and it runs the hook by itself where the shim cannot.
//!
//! It asks the shim whether it is `ready` before any input is read, and then takes one of two ways.
//! So the hook runs once, with all of its input. Codex trusts a hook by its command line: any change
//! here costs every user another review.

/// The exit code of `ready`. An empty file gives 0, and a broken program 1, 2, or 126 and more.
pub const READY: u8 = 42;

/// `$1` is the shim, and the words after `--` are the hook's.
macro_rules! shim_or {
    ($fallback:literal) => {
        concat!(
            r#"{ "$1" ready; } </dev/null >/dev/null 2>&1; "#,
            r#"test $? = 42 && test -x "$1" && exec "$@"; "#,
            r#"until test $# = 1 || test "$1" = --; do shift; done; shift; "#,
            $fallback
        )
    };
}

/// Goes before the shim's words in a command line. `$0` is the shell that the agent chose.
pub const FOR_LINE: &str =
    concat!("/bin/sh -c '", shim_or!(r#"exec "${0:-/bin/sh}" -c "$@""#), r#"' "$0" "#);

/// The same, for an agent that fills in `${…}` as it reads its settings.
pub const FOR_LINE_WITHOUT_BRACES: &str =
    concat!("/bin/sh -c '", shim_or!(r#"exec "$0" -c "$@""#), r#"' "$0" "#);

/// Goes before the shim's words in exec form. Some clients run a hook's program without its
/// arguments, and a bare shell would run the event as a script. So `nice`, at no change of
/// priority, comes first.
pub const FOR_PROGRAM: [&str; 7] =
    ["nice", "-n", "0", "/bin/sh", "-c", shim_or!(r#"exec "$@""#), "sh"];

/// For a command line that an agent may have cut short.
pub fn is_at_start_of(command: &str) -> bool {
    const TELLING_BYTES: usize = 24;
    command.strip_prefix("exec ").unwrap_or(command).starts_with(&FOR_LINE[..TELLING_BYTES])
}

/// What follows the launcher, in a command line or in an exec-form hook as a transcript spells it.
pub fn strip(command: &str) -> Option<&str> {
    let line = command.strip_prefix("exec ").unwrap_or(command);

    let in_line = line.strip_prefix(FOR_LINE).or(line.strip_prefix(FOR_LINE_WITHOUT_BRACES));
    in_line.or_else(|| {
        FOR_PROGRAM
            .iter()
            .try_fold(command, |rest, word| rest.strip_prefix(word)?.strip_prefix(' '))
    })
}
