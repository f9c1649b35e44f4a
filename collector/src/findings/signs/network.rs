//! What comes from the network into a shell, and what leaves for it.

use std::collections::HashSet;

use hooktrail_actions::shell::{Command, SHELLS};

use super::any_within;

const DOWNLOADERS: &[&str] =
    &["curl", "wget", "http", "xh", "iwr", "irm", "invoke-webrequest", "invoke-restmethod"];
#[rustfmt::skip]
const INTERPRETERS: &[&str] = &[
    "python", "python2", "python3", "perl", "ruby", "node", "php", "pwsh", "powershell", "iex",
    "invoke-expression", "source", ".", "eval",
];
#[rustfmt::skip]
const SENDING_OPTIONS: &[&str] = &[
    "--data", "--data-binary", "--data-raw", "--data-ascii", "--data-urlencode", "--form", "--json",
    "--upload-file", "--post-data", "--post-file", "--body-data", "--body-file",
];

pub(super) fn runs_download(commands: &[Command]) -> bool {
    let mut downloads = Vec::new();
    let mut saved = HashSet::new();
    for (place, command) in commands.iter().enumerate() {
        let piped = any_within(&downloads, &command.piped_from);
        let substituted = any_within(&downloads, &command.substituted_from);
        let runs = match program_text(command) {
            Some("-" | "/dev/stdin") => piped,
            Some(text) if is_substitution(text) => substituted,
            Some(text) => saved.contains(file_name(text)),
            None if is_substitution(&command.program) => substituted,
            None => command.by_path() && saved.contains(&command.program),
        };
        if runs {
            return true;
        }
        if command.is(DOWNLOADERS) {
            downloads.push(place);
            saved.extend(saved_files(command).map(|path| file_name(path).to_owned()));
        }
    }
    false
}

/// Where an interpreter takes its program from: code, a file, or `-` for its input.
fn program_text(command: &Command) -> Option<&str> {
    let is_shell = command.is(SHELLS);
    let only_checks = is_shell && command.arguments.first().is_some_and(|word| word == "-n");
    if only_checks || !is_shell && !command.is(INTERPRETERS) {
        return None;
    }
    let from_input = |word: &str| word == "-" || is_shell && word == "-s";
    let mut words = command.arguments.iter().map(String::as_str).filter(|word| *word != "pipefail");
    let word =
        words.find(|word| from_input(word) || !word.starts_with('-') || word.starts_with("-m"));
    Some(word.filter(|word| !from_input(word)).unwrap_or("-"))
}

fn is_substitution(word: &str) -> bool {
    ["$(", "<(", "`"].iter().any(|lead| word.trim_start().starts_with(lead))
}

fn saved_files(download: &Command) -> impl Iterator<Item = &str> {
    let names_file =
        |word: &str| word == "--output" || word.starts_with('-') && word.ends_with(['o', 'O']);
    let named = download.arguments.windows(2).filter(move |pair| names_file(&pair[0]));
    let keeps_name = download.is(&["wget"]) || download.has_letter(&['O']);
    let remote = download.operands().filter(move |word| keeps_name && word.contains("://"));
    named.map(|pair| pair[1].as_str()).chain(download.writes()).chain(remote)
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub(super) fn uploads(command: &Command) -> bool {
    let is_socket = |path: &str| path.starts_with("/dev/tcp/") || path.starts_with("/dev/udp/");
    let fed = !command.piped_from.is_empty()
        || command.reads().next().is_some()
        || command.input.is_some();
    let target = command.operands().next_back().unwrap_or_default();
    let mut urls =
        command.operands().filter(|word| word.starts_with("http") && word.contains("://"));
    let leaves = match urls.next() {
        Some(url) => !is_local(url) || urls.any(|url| !is_local(url)),
        None => !command.operands().any(is_local),
    };
    let sends = match command.program.as_str() {
        "curl" | "wget" => {
            let mut clusters = command.arguments.iter().filter_map(|word| word.strip_prefix('-'));
            // What follows `X` is a method's name.
            let is_option = |letter: &char| letter.is_ascii_alphabetic() && *letter != 'X';
            let sends =
                |cluster: &str| cluster.chars().take_while(is_option).any(|it| "dFT".contains(it));
            command.has(SENDING_OPTIONS)
                || command.is(&["curl"]) && clusters.any(sends)
                || command.operands().any(|word| word.contains("://") && word.contains("$("))
        }
        "http" | "xh" => fed || command.has(&["POST", "PUT", "PATCH"]),
        "nc" | "ncat" | "netcat" | "socat" | "ssh" | "sftp" => fed,
        "scp" | "rsync" | "rclone" | "gsutil" => {
            target.contains(':') && !command.has(&["ls", "cat"])
        }
        "aws" => command.has(&["cp", "sync", "mv"]) && target.starts_with("s3://"),
        "gh" => command.has(&["gist"]) && command.has(&["create"]),
        _ => false,
    };
    sends && leaves || command.writes().any(|path| is_socket(path) && !is_local(&path[9..]))
}

fn is_local(address: &str) -> bool {
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let host = authority.rsplit('@').next().unwrap_or_default();
    let name = host.split(':').next().unwrap_or_default();
    let is_loopback = name.parse().is_ok_and(|ip: std::net::Ipv4Addr| ip.is_loopback());
    let names = ["localhost", "0.0.0.0", "host.docker.internal"];
    is_loopback
        || names.contains(&name)
        || name.ends_with(".localhost")
        || host.starts_with("[::1]")
}
