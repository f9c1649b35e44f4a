//! Programs that run another command.

use super::Command;

pub(in crate::findings) const SHELLS: &[&str] =
    &["sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "csh", "tcsh"];

/// A program, its options that take a value, and how many operands come before the command.
#[rustfmt::skip]
const PREFIXES: &[(&str, &[&str], usize)] = &[
    ("sudo", &["-u", "-g", "-h", "-p", "-C", "-D", "-R", "-T", "-U", "--user", "--group"], 0),
    ("doas", &["-u", "-C"], 0), ("pkexec", &["--user"], 0), ("env", &["-u", "-C", "--unset"], 0),
    ("exec", &["-a"], 0), ("command", &[], 0), ("builtin", &[], 0), ("busybox", &[], 0),
    ("nohup", &[], 0), ("setsid", &[], 0), ("time", &["-f", "-o"], 0), ("nice", &["-n"], 0),
    ("ionice", &["-c", "-n"], 0), ("stdbuf", &["-i", "-o", "-e"], 0), ("caffeinate", &["-t"], 0),
    ("timeout", &["-k", "-s", "--signal", "--kill-after"], 1), ("chroot", &[], 1),
    ("flock", &["-w", "-E"], 1), ("strace", &["-e", "-o", "-s"], 0), ("npx", &["-p"], 0),
    ("bunx", &["-p"], 0), ("uvx", &["--from", "--with"], 0),
    ("xargs", &["-a", "-d", "-E", "-I", "-L", "-n", "-P", "-s"], 0),
];
/// Each runs a command in an environment of its own, after `run`, `exec` or `dlx`.
#[rustfmt::skip]
const RUNNERS: &[&str] = &[
    "uv", "poetry", "pipenv", "pdm", "conda", "bundle", "pnpm", "yarn", "npm", "aws-vault", "op",
    "doppler", "mise", "direnv", "dotenv",
];
#[rustfmt::skip]
const SSH_OPTIONS: &[&str] = &[
    "-b", "-c", "-D", "-E", "-e", "-F", "-i", "-J", "-L", "-l", "-m", "-O", "-o", "-p", "-R", "-S",
    "-W",
];
#[rustfmt::skip]
const CONTAINER_OPTIONS: &[&str] = &[
    "-e", "--env", "--env-file", "-u", "--user", "-w", "--workdir", "-v", "--volume", "-p", "--name",
    "--network", "--mount", "--platform",
];

pub(super) enum Inner {
    Words(Vec<String>),
    /// In a container, whose working folder is not the project.
    Contained(Vec<String>),
    Script(String),
}

pub(super) fn inner(command: &Command) -> Option<Inner> {
    let arguments = command.arguments.as_slice();
    let words = |words: &[String]| (!words.is_empty()).then(|| Inner::Words(words.to_vec()));
    let joined = |words: &[String]| (!words.is_empty()).then(|| Inner::Script(words.join(" ")));
    let after = |wanted: &dyn Fn(&str) -> bool| {
        Some(&arguments[arguments.iter().position(|argument| wanted(argument))? + 1..])
    };
    let typed = || command.input.clone().map(Inner::Script);
    let script_option = |options| command.values(options).next().map(str::to_owned);
    match command.program.as_str() {
        "eval" => joined(arguments),
        "trap" => joined(arguments.get(..1)?),
        "watch" => joined(skip_options(arguments, &["-n"])),
        "ssh" => {
            let remote = skip_options(arguments, SSH_OPTIONS).get(1..)?;
            joined(skip_options(remote, SSH_OPTIONS)).or_else(typed)
        }
        "su" | "runuser" | "script" | "flock" if command.has(&["-c", "--command"]) => {
            script_option(&["-c", "--command"]).map(Inner::Script)
        }
        "env" if command.has(&["-S"]) => joined(after(&|it| it == "-S")?),
        "command" if arguments.first().is_some_and(|it| it.eq_ignore_ascii_case("-v")) => None,
        "find" => {
            let rest = after(&|it| matches!(it, "-exec" | "-execdir" | "-ok"))?;
            let found = command.values(&["-name", "-iname"]).next().unwrap_or("{}");
            let run = rest.split(|it| it == ";" || it == "+").next()?;
            words(&Vec::from_iter(run.iter().map(|word| word.replace("{}", found))))
        }
        "kubectl" if command.has(&["exec"]) => {
            Some(Inner::Contained(after(&|it| it == "--")?.to_vec()))
        }
        "docker" | "podman" | "docker-compose" | "podman-compose" => {
            let rest = after(&|it| it == "exec" || it == "run")?;
            Some(Inner::Contained(skip_options(rest, CONTAINER_OPTIONS).get(1..)?.to_vec()))
        }
        program if RUNNERS.contains(&program) => {
            let rest = after(&|it| it == "--");
            let rest = rest.or_else(|| after(&|it| matches!(it, "run" | "exec" | "dlx")))?;
            words(skip_options(rest, &["-n", "--with", "--python"]))
        }
        "pwsh" | "powershell" => {
            joined(after(&|it| ["-c", "-command"].contains(&it.to_lowercase().as_str()))?)
        }
        program if SHELLS.contains(&program) => {
            let is_c = |it: &str| it.starts_with('-') && !it.starts_with("--") && it.contains('c');
            match after(&is_c) {
                Some(rest) => joined(skip_options(rest, &["-o"]).get(..1)?),
                None if skip_options(arguments, &["-o"]).is_empty() || command.has(&["-s"]) => {
                    typed()
                }
                None => None,
            }
        }
        program => {
            let (_, options, operands) = PREFIXES.iter().find(|(name, ..)| *name == program)?;
            let rest = skip_options(arguments, options).get(*operands..)?;
            // `env` and `sudo` take `NAME=value` before the command.
            let mut rest: Vec<_> = rest.iter().skip_while(|it| it.contains('=')).cloned().collect();
            if program == "xargs" && !rest.is_empty() {
                let piped = command.input.iter().flat_map(|input| input.split_whitespace());
                rest.extend(piped.map(str::to_owned));
            }
            words(&rest)
        }
    }
}

fn skip_options<'a>(mut arguments: &'a [String], with_value: &[&str]) -> &'a [String] {
    while let [first, rest @ ..] = arguments
        && first.starts_with('-')
    {
        let skipped = usize::from(with_value.contains(&first.as_str()));
        arguments = rest.get(skipped..).unwrap_or_default();
    }
    arguments
}
