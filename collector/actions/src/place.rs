//! Where a call runs, and so where its paths lead.

use crate::paths::{UNKNOWN_FOLDER, resolve};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    Linux,
    MacOs,
    Windows,
}

/// Variables that name the same folder on nearly every machine.
#[rustfmt::skip]
const FOLDER_VARIABLES: &[(&str, &str)] = &[
    ("HOME", "~"), ("USERPROFILE", "~"), ("HOMEPATH", "~"), ("XDG_CONFIG_HOME", "~/.config"),
    ("APPDATA", "~/AppData/Roaming"), ("LOCALAPPDATA", "~/AppData/Local"),
    ("TEMP", "~/AppData/Local/Temp"),
    ("ProgramFiles", "C:/Program Files"), ("ProgramData", "C:/ProgramData"),
    ("SystemRoot", "C:/Windows"), ("windir", "C:/Windows"), ("SystemDrive", "C:"),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub folder: String,
    pub home: Option<String>,
    pub system: Option<System>,
}

impl Place {
    /// Tells the home folder and the system from the working folder, which is empty if not known.
    pub fn of(folder: &str) -> Self {
        let folder = folder.trim_start_matches(r"\\?\");
        let folder = resolve("", if folder.is_empty() { UNKNOWN_FOLDER } else { folder });
        let is_windows = has_drive(&folder) || folder.starts_with("/c/");
        let folder = if is_windows { with_drive(folder) } else { folder };

        let mut names = folder.split('/').skip(1);
        let (system, names_in_home) = match (names.next().unwrap_or_default(), names.next()) {
            (top, Some(_)) if is_windows && top.eq_ignore_ascii_case("users") => {
                (Some(System::Windows), 3)
            }
            _ if is_windows => (Some(System::Windows), 0),
            ("Users", Some(_)) => (Some(System::MacOs), 3),
            ("home", Some(_)) => (Some(System::Linux), 3),
            ("root", _) => (Some(System::Linux), 2),
            _ => (None, 0),
        };
        let home = folder.split('/').take(names_in_home).collect::<Vec<_>>().join("/");
        Self { home: Some(home).filter(|home| !home.is_empty()), folder, system }
    }

    /// A path with forward slashes and no `..`, from the root or a drive in upper case.
    ///
    /// Where that is not known, it starts with `~` or a variable, or stays relative.
    pub fn path(&self, path: &str) -> String {
        self.finish(resolve(&self.folder, path.trim_start_matches(r"\\?\")))
    }

    /// For a path that is already resolved against its folder.
    pub(crate) fn finish(&self, mut path: String) -> String {
        if let Some((folder, below)) = folder_variable(&path) {
            path = format!("{folder}{below}");
        }
        if let Some(home) = self.home.as_ref().filter(|_| path == "~" || path.starts_with("~/")) {
            path.replace_range(..1, home);
        }
        if self.system == Some(System::Windows) || has_drive(&path) {
            path = with_drive(path);
        }
        relative_to(UNKNOWN_FOLDER, path)
    }
}

/// A path outside the folder stays as it is.
pub(crate) fn relative_to(folder: &str, path: String) -> String {
    match path.strip_prefix(folder) {
        Some("") => ".".to_owned(),
        Some(below) if below.starts_with('/') => below[1..].to_owned(),
        _ => path,
    }
}

fn folder_variable(path: &str) -> Option<(&'static str, &str)> {
    let (first, below) = path.split_at(path.find('/').unwrap_or(path.len()));
    let name = first.strip_prefix(['$', '%'])?.trim_matches(['{', '}', '%']);
    let name = name.split_once(':').map_or(name, |(_, name)| name);
    let (_, folder) =
        FOLDER_VARIABLES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))?;
    Some((folder, below))
}

fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':'] | [letter, b':', b'/', ..] if letter.is_ascii_alphabetic())
}

/// Git Bash writes `C:` as `/c`, and WSL as `/mnt/c`.
fn with_drive(mut path: String) -> String {
    let mounted = path.strip_prefix("/mnt").or(path.strip_prefix("/cygdrive")).unwrap_or(&path);
    if let [b'/', letter] | [b'/', letter, b'/', ..] = *mounted.as_bytes() {
        path = format!("{}:{}", char::from(letter), &mounted[2..]);
    }
    if has_drive(&path) {
        path[..1].make_ascii_uppercase();
    }
    if path.len() == 2 && has_drive(&path) { path + "/" } else { path }
}
