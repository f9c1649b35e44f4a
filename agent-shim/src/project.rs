//! The repository that a folder belongs to, without running git.

use std::io::Read;
use std::path::{Component, Path, PathBuf};

use crate::platform;

const MAX_LINK_BYTES: u64 = 4096;

/// The repository above `cwd`, else its last part. A worktree belongs to its repository.
pub fn name(cwd: &Path) -> Option<String> {
    let named = root(cwd).map(|root| main_repository(root).unwrap_or_else(|| root.to_owned()));
    let name = named.as_deref().unwrap_or(cwd).file_name()?.to_string_lossy();
    Some(name.strip_suffix(".git").unwrap_or(&name).to_owned())
}

/// An empty `.git` is none: Codex's sandbox leaves those behind, as in `/tmp`.
pub fn root(cwd: &Path) -> Option<&Path> {
    let is_git = |git: PathBuf| git.is_file() || git.join("HEAD").exists();
    cwd.ancestors().find(|folder| is_git(folder.join(".git")))
}

/// A worktree's `.git` is a file that points to `<git folder>/worktrees/<name>`.
fn main_repository(worktree: &Path) -> Option<PathBuf> {
    let mut link = String::new();
    let file = platform::open_regular_file(&worktree.join(".git")).ok()?;
    file.take(MAX_LINK_BYTES).read_to_string(&mut link).ok()?;
    let mut target = PathBuf::new();
    for part in worktree.join(link.strip_prefix("gitdir:")?.trim()).components() {
        match part {
            Component::ParentDir => drop(target.pop()),
            part => target.push(part),
        }
    }
    let git_folder = target.parent().filter(|folder| folder.ends_with("worktrees"))?.parent()?;
    let hidden = git_folder.file_name()?.as_encoded_bytes().starts_with(b".");
    Some(if hidden { git_folder.parent()? } else { git_folder }.to_owned())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_folder_is_named_for_its_repository() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path();
        fs::create_dir_all(root.join("notes/.git")).unwrap();
        fs::create_dir_all(root.join("shop/.git")).unwrap();
        fs::write(root.join("shop/.git/HEAD"), "ref: refs/heads/main").unwrap();
        for (folder, link) in [
            ("fix", format!("gitdir: {}/shop/.git/worktrees/fix\n", root.display())),
            ("shop/trees/near", "gitdir: ../../.git/worktrees/near\r\n".to_owned()),
            ("from-bare", "gitdir: /srv/till.git/worktrees/main".to_owned()),
            ("shop/vendor", "gitdir: ../.git/modules/vendor".to_owned()),
        ] {
            fs::create_dir_all(root.join(folder)).unwrap();
            fs::write(root.join(folder).join(".git"), link).unwrap();
        }
        for (cwd, project) in [
            ("shop/src/cart", "shop"),
            ("fix/src", "shop"),
            ("shop/trees/near", "shop"),
            ("from-bare", "till"),
            ("shop/vendor/src", "vendor"),
            ("notes/2026", "2026"),
        ] {
            assert_eq!(name(&root.join(cwd)).as_deref(), Some(project), "{cwd}");
        }
    }
}
