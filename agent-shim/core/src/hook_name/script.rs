//! The name of a hook's script.

use super::tidy;

/// Names that many hooks share, so that only the folder tells them apart.
const COMMON_STEMS: &[&str] = &["check", "cli", "handler", "hook", "hooks", "index", "main", "run"];

/// Folders that say nothing of what is in them.
const PLAIN_FOLDERS: &[&str] = &["bin", "build", "dist", "hooks", "lib", "scripts", "src"];

/// Folders that hold programs, and never homes.
const PARENT_FOLDERS: &[&str] = &["hooks", "node_modules", "opt", "plugins", "skills", "tools"];

pub fn name(path: &str) -> String {
    let name = base_name(path);
    let is_common = name.split('.').next().is_some_and(|stem| COMMON_STEMS.contains(&stem));
    match telling_folder(path).filter(|_| is_common) {
        Some(folder) => tidy(&format!("{folder}/{name}")),
        None => tidy(name),
    }
}

/// Never one that may be somebody's home.
fn telling_folder(path: &str) -> Option<&str> {
    let is_plain = |folder: &&str| PLAIN_FOLDERS.contains(folder);
    let mut folders = path.rsplit('/').skip(1).skip_while(is_plain);
    let folder = folders.next().filter(|name| name.starts_with(char::is_alphanumeric))?;

    let above: Vec<&str> = folders.collect();
    let is_absolute = path.starts_with('/') || path.get(1..2) == Some(":");
    let is_inside = above.iter().any(|name| PARENT_FOLDERS.contains(name) || name.starts_with('.'))
        || above.iter().skip(1).any(|name| matches!(*name, "home" | "Users"));
    let is_home = above.first().is_some_and(|name| matches!(*name, "home" | "Users"));
    (!is_home && (is_inside || !is_absolute)).then_some(folder)
}

pub fn base_name(word: &str) -> &str {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word);
    name.strip_suffix(".exe").unwrap_or(name)
}
