//! How much a rule for the first words of a command lets through.

use super::{Obstacle, Warning};
use crate::codex::file_name;

/// They run the program that follows them.
#[rustfmt::skip]
const RUNNERS: &[&str] = &[
    "sudo", "doas", "pkexec", "env", "xargs", "timeout", "time", "nice", "nohup", "stdbuf", "exec",
    "command", "builtin", "setsid", "ionice", "watch", "strace", "ltrace", "busybox", "caffeinate",
    "npx", "bunx", "uvx", "pipx run", "npm exec", "pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx",
    "uv run", "poetry run", "pipenv run", "bundle exec", "python -m", "py -m", "xcrun", "cross-env",
    "npm x", "bun x", "uv tool run",
];
/// In a command that no table here knows, a program is likely to follow these.
const HANDING_OVER: &[&str] = &["--", "run", "exec", "x", "shell", "ssh"];
/// With the interpreters and the programs that have subcommands, these are programs wherever they
/// stand.
const UNMISTAKABLE: &[&str] = &["make", "npx", "uvx", "pytest", "sudo", "xargs", "curl", "wget"];
/// The program that an unknown one runs is looked for among so many words.
const MAX_WORDS_OF_RUNNER: usize = 16;
/// A runner's options whose value could be taken for the program that it runs.
const RUNNER_OPTIONS: &[(&[&str], &[&str])] = &[
    (&["sudo", "doas", "pkexec"], &["-u", "-g", "--user", "--group"]),
    (&["env"], &["-u", "-C", "--unset", "--chdir"]),
    (&["xargs"], &["-I", "-E", "-a", "-d"]),
    (&["timeout"], &["-s", "--signal"]),
    (&["npx", "bunx", "npm exec", "npm x"], &["-p", "--package"]),
    (&["uvx", "uv run"], &["--from", "--with", "--project", "--directory", "--extra", "--group"]),
];
const PRIVILEGED: &[&str] = &["sudo", "doas", "pkexec", "su"];
/// They run their first operand: a file of code, or after an option the code itself.
#[rustfmt::skip]
const INTERPRETERS: &[&str] = &[
    "sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "csh", "tcsh", "pwsh", "powershell", "cmd",
    "python", "py", "pypy", "node", "nodejs", "tsx", "ts-node", "ruby", "perl", "php", "lua",
    "rscript", "julia", "osascript", "java", "source", ".", "awk", "gawk", "go run", "deno run",
    "deno eval", "yarn node",
];
/// Any later word of theirs can be code or a command.
#[rustfmt::skip]
const OPEN_ENDED: &[&str] = &[
    "eval", "trap", "su", "ssh", "find", "fd", "parallel", "flock", "chroot", "nsenter", "unshare",
    "script", "tmux", "screen", "docker run", "docker exec", "docker compose run",
    "docker compose exec", "podman run", "podman exec", "kubectl exec", "kubectl run", "mise exec",
    "direnv exec", "nix-shell", "nix run", "conda run", "psql", "mysql", "sqlite", "mongosh",
    "redis-cli", "git config", "claude", "codex", "gemini", "copilot", "docker container exec",
    "docker container run", "git submodule foreach", "git bisect run", "aws-vault exec", "op run",
    "doppler run", "rustup run", "nix develop", "nix shell", "dotenv", "hyperfine", "watchexec",
    "kubectl debug", "gcloud compute ssh", "cargo watch", "npm explore",
];
/// Programs with subcommands, and how many words say what they do. The first that fits counts.
#[rustfmt::skip]
const SUBCOMMANDS: &[(&str, usize)] = &[
    ("npm run", 1), ("pnpm run", 1), ("yarn run", 1), ("bun run", 1), ("docker compose", 1),
    ("docker container", 1), ("git submodule", 1), ("git bisect", 1),
    ("git stash", 0), ("uv pip", 1), ("gh api", 0), ("git", 1), ("npm", 1), ("pnpm", 1), ("yarn", 1),
    ("bun", 1), ("deno", 1), ("cargo", 1), ("go", 1), ("pip", 1), ("uv", 1), ("poetry", 1),
    ("docker", 1), ("podman", 1), ("kubectl", 1), ("helm", 1), ("terraform", 1), ("dotnet", 1),
    ("brew", 1), ("apt", 1), ("apt-get", 1), ("systemctl", 1), ("bundle", 1), ("gh", 2), ("aws", 2),
    ("az", 2), ("gcloud", 2), ("ruff", 1), ("biome", 1), ("golangci-lint", 1),
];
/// Options that come before a subcommand, and take a value.
const WITH_VALUE: &[&str] = &[
    "-C",
    "-c",
    "-n",
    "-f",
    "-w",
    "--prefix",
    "--filter",
    "--namespace",
    "--context",
    "--profile",
    "--region",
];
/// Their first operand is a name or a text, however much it looks like a subcommand.
#[rustfmt::skip]
const WITHOUT_SUBCOMMANDS: &[&str] = &[
    "touch", "mkdir", "rm", "rmdir", "cp", "mv", "ln", "tee", "cat", "ls", "cd", "echo", "grep", "rg",
    "chmod", "chown", "kill", "pkill", "curl", "wget", "pytest", "sed", "tar", "open", "export",
    "head", "tail", "wc", "diff", "jq", "du", "stat", "file", "which", "eslint", "prettier", "tsc",
    "black", "mypy", "pylint", "rustfmt", "gofmt", "shellcheck", "rspec", "rubocop", "phpunit",
];

#[rustfmt::skip]
const WARNINGS: &[(Warning, &[&str])] = &[
    (Warning::Destroys, &[
        "rm", "rmdir", "mv", "cp", "dd", "tee", "sed", "ln", "tar", "chmod", "chown", "kill", "pkill",
        "truncate", "shred", "git push", "git reset", "git clean", "git checkout", "git restore",
        "git rebase", "git branch", "git stash", "git rm", "npm publish", "cargo publish",
        "docker rm", "docker rmi", "docker push", "docker system", "docker volume", "kubectl apply",
        "kubectl delete", "kubectl patch", "kubectl scale", "kubectl rollout", "helm",
        "terraform apply", "terraform destroy", "gh pr merge", "gh repo", "gh release", "gh api",
        "aws", "az", "gcloud", "systemctl",
    ]),
    (Warning::Network, &["curl", "wget", "scp", "sftp", "rsync", "nc", "ncat", "socat", "http", "ssh", "gh api"]),
    (Warning::Installs, &[
        "npm install", "npm i", "npm ci", "npm add", "pnpm install", "pnpm add", "yarn add",
        "yarn install", "bun add", "bun install", "pip install", "uv add", "uv sync", "uv pip install",
        "poetry add", "cargo install", "cargo add", "go install", "go get", "gem install",
        "brew install", "apt install", "apt-get install",
    ]),
    (Warning::RunsProjectCode, &[
        "npm run", "npm test", "npm start", "pnpm", "yarn", "bun", "cargo", "go test", "go generate",
        "make", "just", "pytest", "tox", "jest", "vitest", "mvn", "gradle", "dotnet", "rake",
        "git commit", "docker build", "docker compose", "terraform",
    ]),
];

#[derive(Default)]
pub(super) struct Breadth {
    /// How many words say what sort of command it is.
    pub stem: usize,
    /// No table here has its program, so no wildcard may follow it.
    pub is_unknown: bool,
    openness: Openness,
    warnings: Vec<Warning>,
}

/// What further words could make of it.
#[derive(Clone, Copy, Default, PartialEq)]
enum Openness {
    /// It names no code yet, so it runs whatever it is given, also on its standard input.
    #[default]
    AnyCode,
    /// Further words could be code.
    MoreCode,
    /// The same, for a program that is not known and has no operand after its stem. It matters to
    /// Codex, whose every rule lets a command go on.
    BareUnknown,
    AnySubcommand,
    AnyArguments,
    Settled,
}

pub(super) fn of(words: &[String]) -> Breadth {
    let mut breadth = Breadth { stem: words.len(), ..Breadth::default() };
    let mut start = 0;
    loop {
        let is_passed = |word: &&String| {
            is_option(word) || word.contains('=') || word.starts_with(char::is_numeric)
        };
        start += words[start..].iter().take_while(is_passed).count();

        let rest = &words[start..];
        breadth.warnings.extend(lead(rest, PRIVILEGED).map(|_| Warning::Privileged));
        let Some(length) = lead(rest, RUNNERS).or_else(|| unlisted_runner(rest)) else { break };
        breadth.warnings.push(Warning::RunsCode);
        start += length;

        let known = RUNNER_OPTIONS.iter().find(|(runners, _)| lead(rest, runners).is_some());
        while let Some(option) = words.get(start).filter(|word| is_option(word)) {
            let has_value = known.is_some_and(|(_, options)| options.contains(&option.as_str()));
            start = (start + 1 + usize::from(has_value)).min(words.len());
        }
    }

    let rest = &words[start..];
    if let Some(program) = rest.first().filter(|name| !name.contains(['$', '`'])) {
        let (length, openness) = breadth.of_program(rest);
        (breadth.stem, breadth.openness) = (start + length, openness);
        breadth.warnings.extend(program.starts_with("./").then_some(Warning::RunsProjectCode));
    }
    breadth
}

/// How many words come before the program that an unknown one seems to run.
fn unlisted_runner(words: &[String]) -> Option<usize> {
    if is_known(words) {
        return None;
    }

    let words = &words[..words.len().min(MAX_WORDS_OF_RUNNER)];
    (1..words.len()).find(|place| {
        let rest = &words[*place..];
        let is_handed_over = *place > 1 && HANDING_OVER.contains(&words[place - 1].as_str());
        names_program(rest) || is_handed_over && !rest.iter().all(|word| is_option(word))
    })
}

fn names_program(words: &[String]) -> bool {
    let is_folder = |word: &String| {
        word == "." || word == "source" || word.contains('/') && !word.starts_with('/')
    };
    let is_listed = [INTERPRETERS, UNMISTAKABLE].iter().any(|starts| lead(words, starts).is_some());
    (is_listed || has_subcommands(words)) && !words.first().is_some_and(is_folder)
}

fn has_subcommands(words: &[String]) -> bool {
    SUBCOMMANDS.iter().any(|(start, _)| lead(words, &[start]).is_some())
}

fn is_known(words: &[String]) -> bool {
    let mut tables = [INTERPRETERS, OPEN_ENDED, WITHOUT_SUBCOMMANDS]
        .into_iter()
        .chain(WARNINGS.iter().map(|(_, starts)| *starts));
    tables.any(|starts| lead(words, starts).is_some()) || has_subcommands(words)
}

impl Breadth {
    fn of_program(&mut self, words: &[String]) -> (usize, Openness) {
        // The tables name a subcommand right after its program.
        let operands = Vec::from_iter((1..words.len()).filter(|place| {
            !is_option(&words[*place]) && !WITH_VALUE.contains(&words[place - 1].as_str())
        }));
        let plain = [0].iter().chain(&operands).take(4).map(|place| words[*place].clone());
        let plain = Vec::from_iter(plain);
        let through = |count: usize| {
            count.checked_sub(2).map_or(Some(1), |last| Some(operands.get(last)? + 1))
        };

        let applying = WARNINGS.iter().filter(|(_, starts)| lead(&plain, starts).is_some());
        self.warnings.extend(applying.map(|(warning, _)| *warning));

        if let Some(length) = lead(words, INTERPRETERS) {
            self.warnings.push(Warning::RunsCode);
            let options = words[length..].iter().take_while(|word| is_option(word)).count();
            return match (words.get(length + options), options) {
                (None, _) => (words.len(), Openness::AnyCode),
                // Its options may go on after the code, and bring more.
                (Some(_), 1..) => (length + options, Openness::MoreCode),
                (Some(_), 0) => (length + 1, Openness::Settled),
            };
        }
        if let Some(length) = lead(&plain, OPEN_ENDED) {
            self.warnings.push(Warning::RunsCode);
            let stem = through(length).unwrap_or(words.len());
            return (stem, if words.len() > stem { Openness::MoreCode } else { Openness::AnyCode });
        }

        let with_subcommands =
            SUBCOMMANDS.iter().find_map(|(start, more)| Some(lead(&plain, &[start])? + more));
        let is_subcommand = |word: &String| {
            word.chars().all(|letter| letter.is_ascii_lowercase() || "-:".contains(letter))
        };
        let has_subcommand =
            words.get(1).is_some_and(|word| is_subcommand(word) && !is_option(word))
                && lead(words, WITHOUT_SUBCOMMANDS).is_none();
        let stem = 1 + usize::from(has_subcommand);

        match with_subcommands.map(through) {
            Some(Some(stem)) => (stem, Openness::Settled),
            Some(None) => (words.len(), Openness::AnySubcommand),
            // It may run other programs, and what looks like a subcommand may name a profile.
            None if !is_known(words) => {
                self.is_unknown = true;
                let is_bare = words[stem..].iter().all(|word| is_option(word));
                (stem, if is_bare { Openness::BareUnknown } else { Openness::MoreCode })
            }
            None if operands.is_empty() => (1, Openness::AnyArguments),
            None => (stem, Openness::Settled),
        }
    }

    /// `has_more`: the commands that it is for go on after these words. `is_open`: the rule lets
    /// any command go on.
    pub fn warnings(mut self, has_more: bool, is_open: bool) -> Result<Vec<Warning>, Obstacle> {
        match self.openness {
            Openness::AnyCode => return Err(Obstacle::TooBroad),
            Openness::MoreCode | Openness::BareUnknown if has_more => {
                return Err(Obstacle::TooBroad);
            }
            Openness::AnySubcommand if is_open => return Err(Obstacle::TooBroad),
            Openness::AnyArguments | Openness::BareUnknown if is_open => {
                self.warnings.push(Warning::AnyArguments)
            }
            _ => {}
        }
        Ok(self.warnings)
    }
}

fn is_option(word: &str) -> bool {
    word.starts_with('-')
}

/// How many words the first of these phrases has that the command starts with.
fn lead(words: &[String], phrases: &[&str]) -> Option<usize> {
    let name = file_name(&words.first()?.replace(['"', '\'', '\\'], "")).to_lowercase();
    // As in `python3.12` and `node.exe`.
    let versionless = name
        .trim_end_matches(".exe")
        .trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    let program = if versionless.is_empty() { &name } else { versionless };

    phrases.iter().find_map(|phrase| {
        let wanted = Vec::from_iter(phrase.split(' '));
        let is_there = wanted[0] == program && words.get(1..wanted.len())? == &wanted[1..];
        is_there.then_some(wanted.len())
    })
}
