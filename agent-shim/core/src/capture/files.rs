//! Which files hold credentials, and which files a tool call touches.

use serde_json::Value;

use super::{fields, glob, patch};

/// Paths past this many in one call are not looked at.
const MAX_PATHS: usize = 4096;
const MAX_PATH_BYTES: usize = 4096;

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
    "*.tfstate.backup", "secret*.tfvars", ".credentials", ".credentials.json", "credentials.json",
    "credentials.toml", "credentials.y*ml", "credentials.csv", "*_accesskeys.csv", "secrets.json",
    "secrets.toml", "secrets.y*ml", "secrets.properties", "client_secret*.json",
    "service*account*.json", "application_default_credentials.json", "*.secret", "*.token",
];

#[rustfmt::skip]
const PLACES: &[&str] = &[
    ".aws/credentials", ".aws/sso/cache/*", ".aws/cli/cache/*", ".azure/*token*", ".kube/config",
    ".docker/config.json", "containers/auth.json", ".codex/auth.json", "composer/auth.json",
    ".composer/auth.json", "gh/hosts.yml", ".gem/credentials", ".cargo/credentials",
    "git/credentials", "huggingface/token", "gcloud/legacy_credentials", ".gnupg/private-keys*",
    "/etc/shadow", "/etc/gshadow", "/etc/wireguard/*.conf", "/etc/kubernetes/admin.conf",
    "run/secrets/*", "/proc/*/environ",
];

/// Words in a name that make it a template or the public half of a pair.
const HARMLESS_PARTS: &[&str] = &[
    "example", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema", "pub", "public",
];
const SOURCE_EXTENSIONS: &[&str] = &["md", "js", "ts", "mjs", "py", "rs", "go", "rb", "java"];

/// Programs that print a file that is named after them.
#[rustfmt::skip]
const PRINTERS: &[&str] = &[
    "cat", "bat", "batcat", "tac", "nl", "head", "tail", "less", "more", "grep", "egrep", "fgrep",
    "rg", "ag", "sed", "awk", "cut", "sort", "uniq", "tr", "rev", "paste", "column", "strings",
    "jq", "yq", "diff", "show", "base64", "xxd", "od", "hexdump", "dd", "tee", "type", "gc",
    "get-content", "select-string", "sops",
];

/// Whether a file exists to hold credentials, by its path. Templates and public keys do not.
pub fn is_credential_file(path: &str) -> bool {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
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
    path.len() <= MAX_PATH_BYTES
        && !harmless
        && (NAMES.iter().any(|pattern| glob::matches_name(pattern, name))
            || PLACES.iter().any(|place| may_be_in(place) && glob::matches_path(place, path)))
}

/// The files that a tool's input names.
#[derive(Default)]
pub struct Touched<'a> {
    /// By a field of their own, or in a patch.
    pub named: Vec<&'a str>,
    pub command: &'a str,
}

impl<'a> Touched<'a> {
    pub fn by(input: &'a Value) -> Self {
        let mut touched = Self::default();
        for (key, value) in input.as_object().into_iter().flatten() {
            match value {
                Value::String(text) if patch::is_patch(text) => {
                    touched.named.extend(patch::files(text).take(MAX_PATHS));
                }
                Value::String(command) if fields::is_command(key) => touched.command = command,
                Value::String(path) if fields::is_path(key) => touched.named.push(path),
                Value::Array(paths) if fields::is_path(key) => {
                    touched.named.extend(paths.iter().filter_map(Value::as_str).take(MAX_PATHS));
                }
                _ => {}
            }
        }
        touched
    }

    /// Every path that a capture rule could mean. Any word of a command may be one.
    pub fn paths(&self, cwd: &str) -> Vec<String> {
        let folder = self.named.is_empty().then_some(".");
        let paths = self.named.iter().copied().chain(folder).chain(words(self.command));
        let cwd = if cwd.len() <= MAX_PATH_BYTES { cwd } else { "" };
        let absolute = |path: &str| {
            let rooted = path.starts_with(['/', '\\', '~']) || path.get(1..2) == Some(":");
            if rooted { path.to_owned() } else { format!("{cwd}/{path}") }
        };
        paths.filter(|path| path.len() <= MAX_PATH_BYTES).take(MAX_PATHS).map(absolute).collect()
    }

    /// The words of the command that come after a program that prints files.
    pub fn printed(&self) -> impl Iterator<Item = &'a str> {
        let is_printer = |word: &str| {
            let program = word.rsplit('/').next().unwrap_or(word);
            PRINTERS.iter().any(|it| it.eq_ignore_ascii_case(program))
        };
        let parts = self.command.split(['\n', ';', '|', '&']);
        let read = parts.map(|part| part.split('>').next().unwrap_or(part));
        read.flat_map(move |part| words(part).skip_while(move |word| !is_printer(word)).skip(1))
            .take(MAX_PATHS)
    }

    /// Whether the command's output may hold more than the files that it prints.
    pub fn runs_several_commands(&self) -> bool {
        self.command.trim().contains(['\n', ';', '&'])
    }
}

fn words(command: &str) -> impl Iterator<Item = &str> {
    let words = command.split(|it: char| it.is_whitespace() || "\"'`;|&<>()=".contains(it));
    words.filter(|word| !word.is_empty()).map(|word| word.trim_end_matches('*'))
}
