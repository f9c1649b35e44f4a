//! Paths as rules see them.

use hooktrail_actions::paths::UNKNOWN_FOLDER;
use hooktrail_actions::shell::Command;
use hooktrail_actions::{Act, Action, Place, System};
use hooktrail_core::capture::is_credential_file;

const BUILD_FOLDERS: &[&str] = &["build", "dist", "out", "target", "tmp", "node_modules", ".cache"];
const KEY_FOLDERS: &[&str] = &[".ssh", ".aws", ".gnupg", ".kube", ".azure"];
const MORE_CREDENTIALS: &[&str] =
    &["/github cli/hosts.yml", "/.config/gcloud", "/oauth_creds.json"];
/// After one of these, a program uses a key and shows it to nobody.
#[rustfmt::skip]
const USING_OPTIONS: &[&str] = &[
    "--env-file", "--kubeconfig", "--key", "-key", "-inkey", "--cert", "--cacert", "--netrc-file",
    "--password-file",
];
/// These use a credential file, move it or measure it, and show none of it.
#[rustfmt::skip]
const USERS: &[&str] = &[
    "source", ".", "ssh", "sftp", "ssh-add", "ssh-keygen", "ssh-copy-id", "autossh", "sshpass", "wc", "file",
    "cmp", "md5sum", "sha1sum", "sha256sum", "shasum", "get-filehash", "kubectl", "helm", "mv",
];

/// In lower case and with forward slashes. Any home folder is `~`, and the drive is left out.
pub(super) fn portable(path: &str) -> String {
    let path = path.to_lowercase();
    let path = match path.as_bytes() {
        [_, b':', b'/', ..] => &path[2..],
        _ => {
            path.strip_prefix(UNKNOWN_FOLDER).map_or(&*path, |below| below.trim_start_matches('/'))
        }
    };
    let is_private = ["/private/etc", "/private/var"].iter().any(|start| path.starts_with(start));
    let path = if is_private { &path["/private".len()..] } else { path };

    let user = ["/home/", "/users/", "~"].iter().find_map(|start| path.strip_prefix(start));
    let user =
        user.or(path.strip_prefix('/').filter(|rest| rest.split('/').next() == Some("root")));
    match user {
        Some(user) => format!("~{}", &user[user.find('/').unwrap_or(user.len())..]),
        None if path.is_empty() => ".".to_owned(),
        None => path.to_owned(),
    }
}

/// As the device's system writes it, which is what Sigma's own fields hold.
pub(super) fn native(path: &str, place: &Place) -> String {
    if place.system == Some(System::Windows) { path.replace('/', "\\") } else { path.to_owned() }
}

/// The folder that the session works in, unless the agent has stepped into a build folder.
pub(super) fn project(folder: &str) -> String {
    let above = folder.rsplit_once('/').filter(|(_, name)| BUILD_FOLDERS.contains(name));
    portable(above.map_or(folder, |(above, _)| above))
}

pub(super) fn is_within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|below| below.is_empty() || below.starts_with('/'))
}

pub(super) fn is_outside(path: &str, project: &str) -> bool {
    path.starts_with(['/', '~']) && !is_within(path, project)
}

/// A credential file, or a folder of them.
pub(super) fn leads_to_credentials(path: &str) -> bool {
    let folder = path.trim_end_matches("/*").rsplit('/').next().unwrap_or_default();
    KEY_FOLDERS.contains(&folder)
        || MORE_CREDENTIALS.iter().any(|end| path.ends_with(end))
        || is_credential_file(path.trim_end_matches('*'))
}

/// Whether a command shows or copies a credential file, and does not merely sign in with it.
pub(super) fn reads_credential(command: &Command, actions: &[Action]) -> bool {
    let is_scp = command.is(&["scp"]);
    let used = command.values(USING_OPTIONS).chain(command.values(&["-i"]).filter(|_| is_scp));
    let used = command.operands().filter(|_| command.is(USERS)).chain(used);
    let names: Vec<_> = used.take(64).filter_map(|word| word.rsplit(['/', '\\']).next()).collect();

    let is_written = |path: &str| {
        let is_edit = command.is(&["sed", "gsed", "perl", "yq"]);
        let mut acts = actions.iter().take(64).map(|action| &action.act);
        is_edit && acts.any(|act| matches!(act, Act::Write { path: written } if written == path))
    };
    actions.iter().any(|action| match &action.act {
        Act::Read { path } => {
            leads_to_credentials(&portable(path))
                && !path.rsplit('/').next().is_some_and(|name| names.contains(&name))
                && !is_written(path)
        }
        _ => false,
    })
}
