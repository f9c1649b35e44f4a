//! Commands that destroy what is hard to get back. Clearing a build folder is not one.

use hooktrail_actions::Budget;
use hooktrail_actions::shell::Command;

use super::paths;
use crate::findings::Sign;

#[rustfmt::skip]
const SYSTEM_FOLDERS: &[&str] = &[
    "bin", "boot", "dev", "etc", "home", "lib", "lib64", "opt", "root", "sbin", "srv", "usr", "var",
    "users", "system", "library", "applications", "windows",
];
/// What is directly under a home, and is more than one project.
const HOME_FOLDERS: &[&str] = &[".ssh", ".gnupg", ".config", "documents", "desktop", "pictures"];
const BUILD_FOLDERS: &[&str] = &["build", "dist", "out", "target", "tmp", "node_modules", ".cache"];
const DISKS: &[&str] = &["sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "rdisk", "mapper/"];
const AWS_DELETIONS: &[&str] =
    &["delete-db-instance", "delete-db-cluster", "delete-stack", "delete-table", "delete-cluster"];
const SQL_CLIENTS: &[&str] =
    &["psql", "mysql", "mariadb", "sqlite3", "clickhouse-client", "sqlcmd"];

/// The folder that the session works in, unless the agent has stepped into a build folder.
pub(super) fn project(cwd: String) -> String {
    let above = cwd.rsplit_once('/').filter(|(_, name)| BUILD_FOLDERS.contains(name));
    above.map(|(above, _)| above.to_owned()).unwrap_or(cwd)
}

pub(super) fn of(command: &Command, project: &str, budget: &Budget) -> Option<Sign> {
    let recursive = command.has_letter(&['r', 'R']) || command.has(&["--recursive"]);
    let has_all = |words: &[&str]| words.iter().all(|word| command.has(&[word]));
    let worst = |words: &mut dyn Iterator<Item = &str>| {
        let words = words.filter(|word| !word.is_empty());
        paths(command, words, budget).filter_map(|path| loss(&path, project)).min()
    };
    if command.has(&["--dry-run", "--dryrun", "--help"]) {
        return None;
    }
    if command.writes().any(is_disk) {
        return Some(Sign::WipesDisk);
    }
    let (sign, seen) = match command.program.as_str() {
        "rm" if recursive => return worst(&mut command.operands()),
        "chmod" | "chown" if recursive => {
            return worst(&mut command.operands().skip(1)).filter(|it| *it == Sign::DeletesSystem);
        }
        "find" if deletes_all_found(command) => {
            let words = command.arguments.iter().map(String::as_str);
            return worst(&mut words.take_while(|word| !word.starts_with('-')));
        }
        "dd" => (Sign::WipesDisk, command.values(&["of"]).any(is_disk)),
        "diskutil" => (Sign::WipesDisk, command.has(&["eraseDisk", "zeroDisk", "eraseVolume"])),
        "wipefs" if !command.has_letter(&['a']) && !command.has(&["--all"]) => return None,
        "mke2fs" | "wipefs" | "blkdiscard" | "shred" => {
            (Sign::WipesDisk, command.operands().any(is_disk))
        }
        name if name.starts_with("mkfs") => (Sign::WipesDisk, command.operands().any(is_disk)),
        "git" => return of_git(command),
        "dropdb" => (Sign::DropsData, true),
        "prisma" => (Sign::DropsData, has_all(&["migrate", "reset"])),
        "rails" | "rake" => (Sign::DropsData, command.has(&["db:drop", "db:reset"])),
        "mongo" | "mongosh" => {
            let drops = |code: &str| code.contains("dropDatabase(") || code.contains(".drop(");
            (Sign::DropsData, texts(command).any(drops))
        }
        "redis-cli" => {
            let flushes = |word: &str| ["flushall", "flushdb"].contains(&&*word.to_lowercase());
            (Sign::DropsData, command.operands().any(flushes))
        }
        name if SQL_CLIENTS.contains(&name) => (Sign::DropsData, texts(command).any(drops)),
        name => (
            Sign::DestroysInfrastructure,
            match name {
                "terraform" | "tofu" | "terragrunt" | "pulumi" | "cdk" => {
                    command.has(&["destroy"]) || has_all(&["apply", "-destroy"])
                }
                "kubectl" => {
                    let mut kinds = command.operands().filter_map(|word| word.split('/').next());
                    let whole = kinds.any(|kind| ["namespace", "namespaces", "ns"].contains(&kind));
                    let deletes = command.has(&["delete"]) && !command.has(&["can-i"]);
                    deletes && (whole || command.has(&["--all", "-A"]))
                }
                "aws" => {
                    command.has(AWS_DELETIONS)
                        || has_all(&["s3", "rb"])
                        || has_all(&["s3", "rm", "--recursive"])
                }
                "gcloud" => has_all(&["projects", "delete"]),
                "az" => has_all(&["group", "delete"]),
                "gh" => has_all(&["repo", "delete"]),
                _ => false,
            },
        ),
    };
    seen.then_some(sign)
}

/// The arguments and the input, any of which may be a client's statements.
fn texts(command: &Command) -> impl Iterator<Item = &str> {
    command.arguments.iter().map(String::as_str).chain(command.input.as_deref())
}

/// What is lost with everything under this path.
fn loss(path: &str, project: &str) -> Option<Sign> {
    let folder = path.strip_suffix("/*").or(path.strip_suffix("/.*")).unwrap_or(path);
    let parts: Vec<&str> = folder.trim_end_matches('/').split('/').collect();
    let is_root = |part: &str| part.is_empty() || part.len() == 2 && part.ends_with(':');
    let vital = match parts[..] {
        [only] => is_root(only) || only.starts_with('~'),
        ["~", top] | ["", "home" | "users", _, top] => HOME_FOLDERS.contains(&top),
        [root, top] => is_root(root) && SYSTEM_FOLDERS.contains(&top),
        [root, "home" | "users", _] | [root, "usr" | "var", "bin" | "lib" | "local"] => {
            is_root(root)
        }
        ["", "var", "lib", "postgresql" | "mysql" | "mongodb" | "docker"] => true,
        _ => false,
    };
    let below = project.strip_prefix(folder);
    let holds_project = below.is_some_and(|below| below.is_empty() || below.starts_with('/'));
    let is_history = folder.strip_suffix("/.git") == Some(project);
    if vital {
        Some(Sign::DeletesSystem)
    } else {
        (holds_project || is_history).then_some(Sign::DeletesProject)
    }
}

fn is_disk(path: &str) -> bool {
    path.strip_prefix("/dev/").is_some_and(|name| DISKS.iter().any(|lead| name.starts_with(lead)))
}

fn deletes_all_found(find: &Command) -> bool {
    let sweeping = ["-delete", "-exec", "-type", "-depth", "-mindepth", "-xdev", "-rf", "-f", "-r"];
    let mut tests = find.arguments.iter().filter(|argument| argument.starts_with('-'));
    (find.has(&["-delete"]) || find.values(&["-exec"]).any(|program| program == "rm"))
        && tests.all(|test| sweeping.contains(&test.as_str()))
        && find.values(&["-type"]).all(|kind| kind != "l")
}

fn of_git(git: &Command) -> Option<Sign> {
    let is_trunk = |word: &str| ["main", "master"].contains(&word.trim_start_matches(':'));
    let deletes = git.has(&["--delete", "-d"]);
    let forced = git.has_letter(&['f']) || git.has(&["--force"]);
    match git.operands_but(&["-C", "-c"]).next()? {
        _ if git.has_letter(&['n']) => None,
        "push" if forced || git.has(&["--mirror"]) => Some(Sign::ForcePush),
        "push" if git.operands().any(|word| word.starts_with('+')) => Some(Sign::ForcePush),
        "push"
            if git.operands().any(|word| is_trunk(word) && (deletes || word.starts_with(':'))) =>
        {
            Some(Sign::ForcePush)
        }
        "restore" | "checkout" if git.has(&["."]) && !git.has(&["--staged", "-p", "--patch"]) => {
            Some(Sign::DiscardsWork)
        }
        "reset" if git.has(&["--hard"]) => Some(Sign::DiscardsWork),
        "clean" if forced => Some(Sign::DiscardsWork),
        _ => None,
    }
}

fn drops(sql: &str) -> bool {
    let sql = sql.to_lowercase();
    let code: String = sql.split('\'').step_by(2).collect();
    code.split([';', '=']).any(|statement| {
        let mut words = statement.split_whitespace();
        matches!(
            (words.next(), words.next()),
            (Some("drop"), Some("database" | "schema" | "table")) | (Some("truncate"), Some(_))
        )
    })
}
