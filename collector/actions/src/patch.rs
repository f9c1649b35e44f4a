//! The files that a patch changes.

#[derive(Default)]
pub(crate) struct Change<'a> {
    pub path: &'a str,
    pub is_deleted: bool,
    /// The lines that the patch shows, as they were and as they will be.
    pub old: String,
    pub new: String,
}

pub(crate) fn changes(patch: &str) -> Vec<Change<'_>> {
    let mut changes: Vec<Change> = Vec::new();
    let change =
        |path, is_deleted| Change { path: str::trim(path), is_deleted, ..Change::default() };
    let is_diff = !patch.trim_start().starts_with("*** Begin Patch");

    let mut lines = patch.lines().peekable();
    while let Some(line) = lines.next() {
        if let Some((header, path)) =
            line.strip_prefix("*** ").and_then(|line| line.split_once(": "))
        {
            if let Some(moved) = changes.last_mut().filter(|_| header == "Move to") {
                moved.is_deleted = true;
            }
            if ["Add File", "Update File", "Delete File", "Move to"].contains(&header) {
                changes.push(change(path, header == "Delete File"));
            }
        } else if let Some(before) = line.strip_prefix("--- ").filter(|_| is_diff)
            && let Some(after) = lines.next_if(|next| next.starts_with("+++ "))
        {
            changes.push(match diff_path(&after[4..], "b/") {
                "/dev/null" => change(diff_path(before, "a/"), true),
                path => change(path, false),
            });
        } else if let Some(path) = line.strip_prefix("rename from ") {
            changes.push(change(path, true));
        } else if let Some(path) = line.strip_prefix("rename to ") {
            changes.push(change(path, false));
        } else if let Some(Change { old, new, .. }) = changes.last_mut() {
            if let Some(text) = line.strip_prefix([' ', '-']) {
                old.extend([text, "\n"]);
            }
            if let Some(text) = line.strip_prefix([' ', '+']) {
                new.extend([text, "\n"]);
            }
        }
    }
    changes
}

/// A tab and a time may follow the path.
fn diff_path<'a>(text: &'a str, side: &str) -> &'a str {
    let path = text.split('\t').next().unwrap_or(text).trim_matches('"');
    path.strip_prefix(side).unwrap_or(path)
}
