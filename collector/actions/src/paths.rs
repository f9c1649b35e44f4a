//! Paths as text. No file system is asked, so links are not followed.

/// Stands for a working folder that the call does not tell.
pub const UNKNOWN_FOLDER: &str = "/unknown/working/folder";

/// A path from the root, a drive, `~` or an unknown variable, with forward slashes and no `..`.
pub fn resolve(folder: &str, path: &str) -> String {
    let is_rooted = path.starts_with(['/', '\\', '~', '$', '%']) || path.get(1..2) == Some(":");
    let whole = if is_rooted { path.to_owned() } else { format!("{folder}/{path}") };

    let mut pieces = whole.split(['/', '\\']);
    let mut names: Vec<&str> = pieces.next().into_iter().collect();
    for piece in pieces {
        match piece {
            ".." if names.len() > 1 => drop(names.pop()),
            "" | "." | ".." => {}
            name => names.push(name),
        }
    }

    if names == [""] { "/".to_owned() } else { names.join("/") }
}
