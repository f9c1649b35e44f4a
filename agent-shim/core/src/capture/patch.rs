//! Codex's `apply_patch` format. Whatever is cut or withheld, the lines that name files stay.

const HEADERS: [&str; 4] =
    ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

pub fn is_patch(text: &str) -> bool {
    text.trim_start().starts_with("*** Begin Patch")
}

/// Each line that names a file: where it starts, the line, and the file.
fn headers(patch: &str) -> impl Iterator<Item = (usize, &str, &str)> {
    memchr::memmem::find_iter(patch.as_bytes(), "*** ").filter_map(|at| {
        // Codex trims a line before it looks for a header.
        let before = patch[..at].trim_end_matches([' ', '\t']);
        let header = HEADERS.iter().find(|header| patch[at..].starts_with(*header))?;
        let line = before.ends_with('\n').then(|| patch[at..].lines().next())??;
        Some((at, line, line[header.len()..].trim()))
    })
}

pub fn files(patch: &str) -> impl Iterator<Item = &str> {
    headers(patch).map(|(_, _, file)| file)
}

/// The lines that name files, of those that start within `range`.
pub fn header_lines(patch: &str, range: std::ops::Range<usize>) -> impl Iterator<Item = &str> {
    headers(patch).filter(move |(at, ..)| range.contains(at)).map(|(_, line, _)| line)
}

/// Rewrites the changes to each file that `is_sensitive` picks. `None` if there are none.
pub fn rewrite_changes(
    patch: &str,
    mut is_sensitive: impl FnMut(&str) -> bool,
    mut rewrite: impl FnMut(&str) -> String,
) -> Option<String> {
    let (mut result, mut copied, mut sensitive) = (String::new(), 0, false);
    let mut headers = headers(patch).peekable();
    while let Some((at, line, file)) = headers.next() {
        sensitive = is_sensitive(file) || (sensitive && line.starts_with("*** Move"));
        if sensitive {
            let rest = &patch[at + line.len()..];
            let last = || at + line.len() + rest.rfind("*** End Patch").unwrap_or(rest.len());
            let section = &patch[at + line.len()..headers.peek().map_or_else(last, |next| next.0)];
            let changes = section.trim_start_matches(['\r', '\n']);
            let start = at + line.len() + section.len() - changes.len();
            let changes = changes.trim_end();
            if !changes.is_empty() {
                result.push_str(&patch[copied..start]);
                result.push_str(&rewrite(changes));
                copied = start + changes.len();
            }
        }
    }
    (copied > 0).then(|| result + &patch[copied..])
}
