//! The order of the modules, as `lib.rs` gives it, and what must stay out of the lower ones.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

struct Source {
    /// Under `src/`, with slashes.
    path: String,
    /// Without comments.
    code: String,
}

impl Source {
    fn module(&self) -> &str {
        self.path.split(['/', '.']).next().unwrap()
    }

    /// The first name after each `crate::`, also within braces.
    fn imported_modules(&self) -> Vec<&str> {
        let mut modules = Vec::new();
        for rest in self.code.split("crate::").skip(1) {
            match rest.strip_prefix('{') {
                Some(list) => {
                    modules.extend(list.split_once("};").unwrap().0.split(',').map(first_name))
                }
                None => modules.push(first_name(rest)),
            }
        }
        modules
    }
}

fn first_name(path: &str) -> &str {
    path.trim_start()
        .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .next()
        .unwrap()
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

fn sources() -> Vec<Source> {
    let (mut folders, mut sources) = (vec![root()], Vec::new());
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).unwrap() {
            let file = entry.unwrap().path();
            if file.is_dir() {
                folders.push(file);
            } else if file.extension().is_some_and(|extension| extension == "rs") {
                let text = fs::read_to_string(&file).unwrap();
                let lines = text.lines().filter(|line| !line.trim_start().starts_with("//"));
                let path = file.strip_prefix(root()).unwrap().to_str().unwrap().replace('\\', "/");
                sources.push(Source { path, code: Vec::from_iter(lines).join("\n") });
            }
        }
    }
    sources
}

/// Each module's group, counted from the top of `lib.rs`.
fn groups() -> HashMap<String, usize> {
    let text = fs::read_to_string(root().join("lib.rs")).unwrap().replace('\r', "");
    let mut groups = HashMap::new();
    for (number, group) in text.split("\n\n").enumerate() {
        let modules = group.lines().filter_map(|line| line.strip_prefix("pub mod "));
        groups.extend(modules.map(|module| (first_name(module).to_owned(), number)));
    }
    groups
}

#[test]
fn a_module_imports_only_from_the_groups_above_its_own() {
    let (groups, mut checked, mut wrong) = (groups(), 0, Vec::new());
    for source in sources().iter().filter(|source| !["lib", "main"].contains(&source.module())) {
        let own = groups[source.module()];
        let others =
            source.imported_modules().into_iter().filter(|other| *other != source.module());
        for other in others {
            checked += 1;
            if groups.get(other).is_some_and(|group| *group >= own) {
                wrong.push(format!("{} imports {other}", source.path));
            }
        }

        // A file at the top of its module would reach a sibling this way too.
        let depth = source.path.trim_end_matches("/mod.rs").matches('/').count();
        let outside_tests = source.code.split("#[cfg(test)]").next().unwrap();
        if outside_tests.contains(&"super::".repeat(depth + 1)) {
            wrong.push(format!("{} leaves its module through super", source.path));
        }
    }
    assert!(checked > 500);
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn only_what_answers_requests_knows_http_errors() {
    let answers_requests = |source: &Source| {
        ["web", "ingest", "activity", "metrics", "app"].contains(&source.module())
            || ["/pages", "/api"].iter().any(|name| source.path.contains(name))
    };
    let sources = sources();
    let knowing = sources.iter().filter(|source| source.code.contains("WebError"));
    let wrong = knowing.filter(|source| !answers_requests(source)).map(|source| &source.path);
    assert_eq!(Vec::from_iter(wrong), [""; 0]);
}

/// The table after each word that starts a write, or `?` where its name is put in later.
fn written_tables(code: &str) -> Vec<&str> {
    let starts = ["INSERT INTO ", "UPDATE ", "DELETE FROM ", "Insert::into("];
    let rests = starts.into_iter().flat_map(|start| code.split(start).skip(1));
    let names = rests.map(|rest| first_name(rest.trim_start().trim_start_matches('"')));
    names
        .filter(|name| *name != "SET")
        .map(|name| if name.is_empty() { "?" } else { name })
        .collect()
}

#[test]
fn each_table_is_written_only_by_the_module_that_declares_it() {
    let mut owners = HashMap::new();
    for tables in hooktrail::app::SCHEMA.0 {
        let module = tables.owner.split("::").nth(1).unwrap();
        for table in [tables.personal, tables.impersonal].concat() {
            assert_eq!(owners.insert(table, module), None, "{table} is declared twice");
        }
    }

    // These two write whichever table they are given.
    let is_generic = |path: &str| path == "store/insert.rs" || path.contains("/move_database/");

    // A feature also keeps all its writing in one place.
    let groups = groups();
    let is_misplaced = |source: &Source| {
        groups[source.module()] >= groups["access"] && !source.path.contains("/tables")
    };

    let (mut checked, mut wrong) = (0, Vec::new());
    for source in sources().iter().filter(|source| !is_generic(&source.path)) {
        for table in written_tables(&source.code) {
            checked += 1;
            if owners.get(table) != Some(&source.module()) || is_misplaced(source) {
                wrong.push(format!("{} writes {table}", source.path));
            }
        }
    }
    assert!(checked > owners.len());
    assert_eq!(wrong, [""; 0]);
}
