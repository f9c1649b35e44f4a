//! The wildcards of capture rules: `*`, `?` and, in paths, `**`. Letter case never matters.

/// Why a pattern would not do what its writer expects.
pub fn problem(pattern: &str) -> Option<&'static str> {
    if pattern.trim().is_empty() {
        Some("it is empty")
    } else if pattern.contains(['[', ']', '{', '}']) || pattern.starts_with('!') {
        Some("only *, ** and ? are wildcards; give a list for several choices")
    } else if pattern.split(['/', '\\']).any(|part| part.contains("**") && part != "**") {
        Some("** must stand alone between slashes")
    } else {
        None
    }
}

pub fn matches_name(pattern: &str, name: &str) -> bool {
    let same = |wanted: &u8, found: &u8| *wanted == b'?' || wanted.eq_ignore_ascii_case(found);
    matches(pattern.as_bytes(), name.as_bytes(), |wanted| *wanted == b'*', same)
}

/// A pattern matches at any depth unless it starts with `/`, and covers all below what it names.
pub fn matches_path(pattern: &str, path: &str) -> bool {
    let mut wanted = if pattern.starts_with('/') { Vec::new() } else { vec!["**"] };
    wanted.extend(parts(pattern.strip_prefix('~').unwrap_or(pattern)));
    wanted.push("**");
    matches(&wanted, &parts(path), |part| *part == "**", |part, name| matches_name(part, name))
}

fn parts(path: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for part in path.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts
}

/// Only the last star is ever retried, so the work is at most the product of the lengths.
fn matches<T>(
    pattern: &[T],
    items: &[T],
    is_star: impl Fn(&T) -> bool,
    same: impl Fn(&T, &T) -> bool,
) -> bool {
    let (mut wanted, mut found, mut retry) = (0, 0, None);
    while let Some(item) = items.get(found) {
        match (pattern.get(wanted), retry) {
            (Some(part), _) if is_star(part) => {
                wanted += 1;
                retry = Some((wanted, found));
            }
            (Some(part), _) if same(part, item) => (wanted, found) = (wanted + 1, found + 1),
            (_, Some((after_star, from))) => {
                (wanted, found) = (after_star, from + 1);
                retry = Some((wanted, found));
            }
            (_, None) => return false,
        }
    }
    pattern[wanted..].iter().all(is_star)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_pattern_covers_what_lies_below_it_however_the_path_is_spelled() {
        for (pattern, path, expected) in [
            ("*.csv", "/srv/data/People.CSV", true),
            ("payroll", "C:\\work\\payroll\\2026\\a.txt", true),
            ("/srv/**/private", "/srv/a/../b/c/private/x", true),
            ("~/notes/*.md", "/home/dev/notes/a.md", true),
            ("/srv/private", "/home/srv/private", false),
            ("hr/*.md", "/hr/old/a.md", false),
        ] {
            assert_eq!(matches_path(pattern, path), expected, "{pattern} on {path}");
        }
    }
}
