//! Which files hold credentials, and which files a tool call touches.

use serde_json::Value;

use super::{fields, glob, known, patch};
use crate::dialects::Key;

/// Paths past this many in one call are not looked at.
const MAX_PATHS: usize = 4096;
/// The limits of the search in an input whose shape we do not know.
const MAX_GUESSES: usize = 128;
const MAX_GUESS_DEPTH: usize = 6;
const MAX_PATH_BYTES: usize = 4096;
/// The end of a path that says what a file is.
const TELLING_BYTES: usize = 160;
/// The start of a command in which files are looked for.
const COMMAND_BYTES: usize = 256 << 10;

#[rustfmt::skip]
const NAMES: &[&str] = &[
    ".env", ".env.*", ".env-*", ".env_*", "*.env", ".envrc", ".dev.vars", ".flaskenv", ".secrets",
    ".netrc", "_netrc", ".authinfo", ".npmrc", ".yarnrc.yml", ".pypirc", ".pgpass", "pgpass.conf",
    ".pg_service.conf", ".my.cnf", ".mylogin.cnf", ".git-credentials", ".htpasswd", "htpasswd",
    ".htdigest", ".dockercfg", ".dockerconfigjson", ".s3cfg", ".boto", ".passwd-s3fs",
    ".vault-token", ".vault_pass*", ".vault-pass*", ".terraformrc", "credentials.tfrc.json",
    ".databrickscfg", ".smbcredentials", ".msmtprc", ".erlang.cookie", "rclone.conf", "kubeconfig",
    "*.kubeconfig", "kubeconfig.y*ml", "id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*",
    "ssh_host_*_key", "*.key", "*key.pem", "*private*.pem", "*.p8", "*.p12", "*.pfx", "*.ppk",
    "*.jks", "*.keystore", "*.keytab", "*.kdbx", "*.ovpn", "secring.*", "*.tfstate",
    "*.tfstate.backup", "*.tfvars", "*.tfvars.json", ".env*.local", ".yarnrc", "k3s.yaml",
    ".credentials", ".credentials.json", "credentials.json",
    "credentials.toml", "credentials.y*ml", "credentials.csv", "*_accesskeys.csv", "secrets.json",
    "secrets.toml", "secrets.y*ml", "secrets.properties", "client_secret*.json",
    "service*account*.json", "application_default_credentials.json", "*.secret", "*.token",
    "*.password", "*.passwd", "*.pass", "*.pwd", "userlist.txt", "kaggle.json", "password.txt", "passwords.txt",
];

#[rustfmt::skip]
const PLACES: &[&str] = &[
    ".aws/credentials", ".aws/sso/cache/*", ".aws/cli/cache/*", ".azure/*token*", ".kube/config",
    ".docker/config.json", "containers/auth.json", ".codex/auth.json", "composer/auth.json",
    ".composer/auth.json", ".gemini/oauth_creds.json",
    "gh/hosts.yml", ".gem/credentials", ".cargo/credentials",
    "git/credentials", "huggingface/token", "gcloud/legacy_credentials", ".gnupg/private-keys*",
    "/etc/shadow", "/etc/gshadow", "/etc/wireguard/*.conf", "/etc/kubernetes/admin.conf",
    ".kube/*.y*ml", ".kube/config*", ".m2/settings*.xml", ".oci/config", "gcloud/*.db",
    ".gradle/gradle.properties", ".bundle/config", "run/secrets/*", "/proc/*/environ",
];

/// Words in a name that make it a template or the public half of a pair.
const HARMLESS_PARTS: &[&str] = &[
    "example", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema", "pub", "public",
];
const BACKUP_ENDINGS: &[&str] = &["~", ".bak", ".backup", ".old", ".orig", ".save"];
/// What a `.ssh` folder holds besides private keys.
const SSH_SETTINGS: &[&str] =
    &["config", "known_hosts", "authorized_keys", "allowed_signers", "rc"];
const SOURCE_EXTENSIONS: &[&str] = &["md", "js", "ts", "mjs", "py", "rs", "go", "rb", "java"];

/// Programs that print a file that is named after them.
#[rustfmt::skip]
const PRINTERS: &[&str] = &[
    "cat", "bat", "batcat", "tac", "nl", "head", "tail", "less", "more", "grep", "egrep", "fgrep",
    "rg", "ag", "sed", "awk", "cut", "sort", "uniq", "tr", "rev", "paste", "column", "strings",
    "jq", "yq", "diff", "show", "base64", "xxd", "od", "hexdump", "dd", "tee", "type", "gc",
    "get-content", "select-string", "sops", "log", "open", "readfilesync",
];

/// Whether a file exists to hold credentials, by its path. Templates and public keys do not.
pub fn is_credential_file(path: &str) -> bool {
    let path = &path[path.ceil_char_boundary(path.len().saturating_sub(TELLING_BYTES))..];
    let path = BACKUP_ENDINGS.iter().find_map(|it| path.strip_suffix(it)).unwrap_or(path);
    let mut parts = path.rsplit(['/', '\\']);
    let (name, folder) = (parts.next().unwrap_or(path), parts.next());
    // Most words of a command are no paths at all.
    if !path.contains(['.', '_', '/', '\\']) && path.len() < "htpasswd".len() {
        return false;
    }
    let among = |list: &[&str], part: &str| list.iter().any(|it| it.eq_ignore_ascii_case(part));
    let harmless = name.split(['.', '-', '_']).any(|part| among(HARMLESS_PARTS, part))
        || name.rsplit_once('.').is_some_and(|(_, extension)| among(SOURCE_EXTENSIONS, extension))
        || matches!(name, "process.env" | "import.meta.env");
    // Splitting a path costs far more than a look at one folder's name.
    let may_be_in = |place: &str| {
        let folder = place.trim_start_matches('/').split('/').next().unwrap_or(place);
        path.split(['/', '\\']).any(|part| part.eq_ignore_ascii_case(folder))
    };
    let is_ssh_key = folder == Some(".ssh") && !among(SSH_SETTINGS, name);
    !harmless
        && (is_ssh_key
            || NAMES.iter().any(|pattern| glob::matches_name(pattern, name))
            || PLACES.iter().any(|place| may_be_in(place) && glob::matches_path(place, path)))
}

/// The files that a tool's input names.
#[derive(Default)]
pub struct Touched<'a> {
    /// By a field of their own, or in a patch.
    pub named: Vec<&'a str>,
    /// What reads like a path, in a field that we do not know or further down.
    pub guessed: Vec<&'a str>,
    pub command: &'a str,
}

impl<'a> Touched<'a> {
    pub fn by(input: &'a Value) -> Self {
        match input {
            Value::Object(fields) => Self::by_fields(fields.iter()),
            Value::String(text) if patch::is_patch(text) => {
                Self { named: patch::files(text).take(MAX_PATHS).collect(), ..Self::default() }
            }
            Value::String(command) => Self { command: start_of(command), ..Self::default() },
            other => {
                let mut touched = Self::default();
                touched.guess("", other, 0);
                touched
            }
        }
    }

    pub fn by_fields(fields: impl Iterator<Item = (&'a String, &'a Value)>) -> Self {
        let mut touched = Self::default();
        for (key, value) in fields {
            match value {
                Value::String(text) if patch::is_patch(text) => {
                    touched.named.extend(patch::files(text).take(MAX_PATHS));
                }
                Value::String(command) if fields::is_command(key) => {
                    touched.command = start_of(command);
                }
                Value::String(path) if Key::Path.is(key) || key == "file" => {
                    touched.named.push(path.trim_end_matches('*'));
                }
                // The script of `["bash", "-c", …]`.
                Value::Array(words) if fields::is_command(key) => {
                    touched.command = start_of(words.last().and_then(Value::as_str).unwrap_or(""));
                }
                Value::Array(paths) if Key::Path.is(key) => {
                    touched.named.extend(paths.iter().filter_map(Value::as_str).take(MAX_PATHS));
                }
                _ => touched.guess(key, value, 0),
            }
        }
        touched
    }

    fn guess(&mut self, key: &str, value: &'a Value, depth: usize) {
        match value {
            _ if depth > MAX_GUESS_DEPTH || self.guessed.len() >= MAX_GUESSES => {}
            Value::Object(fields) => {
                fields.iter().for_each(|(key, value)| self.guess(key, value, depth + 1));
            }
            Value::Array(items) => items.iter().for_each(|item| self.guess(key, item, depth + 1)),
            Value::String(command) if fields::is_command(key) && self.command.is_empty() => {
                self.command = start_of(command);
            }
            Value::String(text) if text.len() <= MAX_PATH_BYTES => {
                let is_open = Key::Path.is(key) || key == "file" || !known::is_argument(key);
                if is_open && text.contains(['.', '/', '\\', '_']) && !text.contains(['\n', '=']) {
                    self.guessed.push(text);
                }
            }
            _ => {}
        }
    }

    /// Every path that a capture rule could mean. Any word of a command may be one.
    pub fn paths(&self, cwd: &str) -> Vec<String> {
        let folder = self.named.is_empty().then_some(".");
        let guessed = self.guessed.iter().filter(|path| path.contains(['/', '\\']));
        let paths = self.named.iter().chain(guessed).copied();
        let paths = paths.chain(folder).chain(words(self.command));
        let cwd = if cwd.len() <= MAX_PATH_BYTES { cwd } else { "" };
        let absolute = |path: &str| {
            let rooted = path.starts_with(['/', '\\', '~']) || path.get(1..2) == Some(":");
            if rooted { path.to_owned() } else { format!("{cwd}/{path}") }
        };
        paths.filter(|path| path.len() <= MAX_PATH_BYTES).take(MAX_PATHS).map(absolute).collect()
    }

    /// What looking at these costs, in the units of a budget.
    pub fn work(&self) -> usize {
        16 * self.command.len() + 1024 * (self.named.len() + self.guessed.len())
    }

    /// Whether the command prints a file that `is_wanted` picks.
    pub fn prints(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        let is_printer = |word: &str| {
            let program = word.rsplit('/').next().unwrap_or(word);
            PRINTERS.iter().any(|it| it.eq_ignore_ascii_case(program))
        };
        let (mut folder, mut looked_at) = ("", 0);
        self.command.split(['\n', ';', '|', '&']).any(|part| {
            if let Some(target) = part.trim().strip_prefix("cd ") {
                folder = words(target).next().filter(|it| it.len() <= TELLING_BYTES).unwrap_or("");
            }
            let feeds = part.contains("$(<") || part.contains("done <");
            let finds = part.trim_start().starts_with("find ") && looked_at < MAX_PATHS && {
                looked_at += 256;
                words(self.command).any(|word| word == "cat")
            };
            // What follows `>` is written, not read.
            let read = part.split('>').enumerate().flat_map(|(at, it)| words(it).skip(at.min(1)));
            read.skip_while(|word| !feeds && !finds && !is_printer(word)).any(|word| {
                looked_at += 1;
                looked_at <= MAX_PATHS
                    && (is_wanted(word)
                        || !folder.is_empty() && is_wanted(&format!("{folder}/{word}")))
            })
        })
    }

    /// Whether the command's output may hold more than the files that it prints.
    pub fn runs_several_commands(&self) -> bool {
        let parts = self.command.split(['\n', ';', '&']).map(str::trim);
        // A lone digit is the end of `2>&1`.
        parts
            .filter(|part| part.len() > 1 && !part.starts_with("cd ") && !part.starts_with("1 "))
            .count()
            > 1
    }
}

fn start_of(command: &str) -> &str {
    &command[..command.floor_char_boundary(COMMAND_BYTES)]
}

pub fn words(command: &str) -> impl Iterator<Item = &str> {
    let words = command.split(|it: char| it.is_whitespace() || "\"'`;|&<>()={},".contains(it));
    words.filter(|word| !word.is_empty()).map(|word| word.trim_end_matches('*'))
}
