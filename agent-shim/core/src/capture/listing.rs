//! Finds the lines of credential files in output that shows many files: a search or a diff.

/// Rewrites each such line, after its `path:`. `None` if there are none.
pub fn rewrite_lines(
    text: &str,
    is_sensitive: impl Fn(&str) -> bool,
    mut rewrite: impl FnMut(&str) -> String,
) -> Option<String> {
    let is_file = |file: &str| {
        file.contains(['.', '/']) && !file.contains(['"', '(', '=']) && is_sensitive(file)
    };
    let (mut result, mut changed, mut section) = (String::new(), false, Section::None);
    for line in text.split_inclusive('\n') {
        let content = line.trim_end();
        let start = if let Some(file) = diff_header(content) {
            if file != "/dev/null" {
                section = if is_file(file) { Section::Diff } else { Section::None };
            }
            None
        } else if section.holds(line) {
            Some(0)
        } else {
            let is_heading = !content.contains([' ', ':']) && is_file(content);
            section = if is_heading { Section::Matches } else { Section::None };
            after_path(line, is_file)
        };
        result.push_str(&line[..start.unwrap_or(line.len())]);
        if let Some(start) = start {
            result.push_str(&rewrite(&line[start..]));
            changed = true;
        }
    }
    changed.then_some(result)
}

/// What a line that named a credential file has opened.
#[derive(Clone, Copy)]
enum Section {
    None,
    Diff,
    /// Numbered lines under a heading, as ripgrep prints them.
    Matches,
}

impl Section {
    fn holds(self, line: &str) -> bool {
        match self {
            Self::None => false,
            Self::Diff => line.starts_with(['+', '-', ' ', '@', '\\']),
            Self::Matches => is_numbered(line),
        }
    }
}

fn diff_header(line: &str) -> Option<&str> {
    line.strip_prefix("--- ").or(line.strip_prefix("+++ "))?.split('\t').next()
}

fn is_numbered(line: &str) -> bool {
    let rest = line.trim_start_matches(|it: char| it.is_ascii_digit());
    rest.len() < line.len() && rest.starts_with([':', '-'])
}

/// The length of `path:` before a match, or of `path-` before the numbered lines round it.
fn after_path(line: &str, is_file: impl Fn(&str) -> bool) -> Option<usize> {
    let colon = line.match_indices(':').map(|it| it.0).find(|at| *at > 1);
    // `cat: .env: No such file` has one space; an indented line has more.
    let colon =
        colon.filter(|at| !line[at + 1..].starts_with(' ') || line[at + 1..].starts_with("  "));
    let dash = line.match_indices('-').map(|it| it.0).find(|at| is_numbered(&line[at + 1..]));
    dash.into_iter().chain(colon).find(|at| is_file(&line[..*at])).map(|at| at + 1)
}
