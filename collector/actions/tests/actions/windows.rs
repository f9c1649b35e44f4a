//! Limits and seeded properties of the readers for PowerShell and cmd, and of the actions after them.

use hooktrail_actions::shell::Script;
use hooktrail_actions::{Budget, Gap, Request, Shell};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::{FOLDER, analysed, lines};

#[rustfmt::skip]
const TOKENS: &[&str] = &[
    " ", " ", " ", " ", "\n", ";", "&", "&&", "|", "(", ")", "{", "}", "[", "]", "$(", "@(", "@{", "@", "${", "$",
    "$x", "=", "+", ",", ".", "::", ":", "`", "'", "\"", "@'\n", "\n'@", "@\"\n", "<#", "#", ">", "2>&1", "<", "-",
    "--%", "%", "^", "/", "\\", "://", "if ", "foreach ", " in ", "function ", "iex ", "iwr ", "cp ", "cmd /c ",
    "pwsh -c ", "pwsh -e ", "start ", "npm i ", "npm create ", "pip install ", "curl ", "scp ", "tar ", "python -c ",
    "open(", ".tgz", "--- ", "+++ ", "1", "a", "é",
];
#[rustfmt::skip]
const SIMPLE: &[&str] = &["mark", "mark 'a;''b' \"c)`\"\" -d:é", "& 'mark' a,b 2>&1 > f", "$x = mark `\n y"];
/// `A` and `B` stand for scripts.
#[rustfmt::skip]
const FORMS: &[&str] = &[
    "A; B", "A # it's\nB", "if ($(A)) { B }", "try { A } catch { B }", "1 | % { A } | ? { B }",
    "function f($a) { A }\nB", "a \"$(A)\" @{ k = $(B) }", "foreach ($i in @(A)) { B }",
];

fn read(text: &str) -> Script {
    Script::read_as(Shell::PowerShell, text, FOLDER, &Budget::for_call())
}

fn any_text() -> impl Strategy<Value = String> {
    prop::collection::vec(select(TOKENS), 0..40).prop_map(|tokens| tokens.concat())
}

fn valid_script() -> impl Strategy<Value = String> {
    select(SIMPLE).prop_map(str::to_owned).prop_recursive(4, 16, 2, |inner| {
        (select(FORMS), inner.clone(), inner)
            .prop_map(|(form, first, second)| form.replace('A', &first).replace('B', &second))
    })
}

#[test]
fn nesting_is_reported_and_fits_a_small_stack() {
    let read_all = || {
        for opener in
            ["(", "{", "\"$(", "@{a=", "$a=", "a (", "$a.b(", "iex 'a' (", "cmd /c ", "pwsh -c "]
        {
            let script = read(&format!("first; {}a", opener.repeat(500)));
            assert!(script.gaps.contains(&Gap::TooDeep), "{opener}: {:?}", script.gaps);
            assert_eq!(lines(&script)[0], "first");
        }
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(read_all).unwrap().join().unwrap();
}

#[test]
fn a_script_that_multiplies_itself_runs_out_of_budget() {
    for doubling in ["$x=\"$x$x\";", "$x=$x,$x;"] {
        assert!(read(&format!("$x='a';{}", doubling.repeat(100))).gaps.contains(&Gap::OutOfBudget));
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_is_read_to_its_end_and_points_only_backwards(text in any_text()) {
        for shell in [Shell::Bash, Shell::PowerShell, Shell::Cmd] {
            let analysis = analysed(Request::Script { shell, text: &text }, FOLDER);
            prop_assert!(!analysis.gaps.contains(&Gap::OutOfBudget));
            for (place, command) in analysis.commands.iter().enumerate() {
                prop_assert!(command.piped_from.end <= place && command.substituted_from.end <= place);
                prop_assert!(command.parent < Some(place));
            }
        }
    }

    #[test]
    fn any_text_is_read_as_a_manifest_or_a_patch(text in any_text()) {
        for path in ["package.json", "Cargo.toml", "pyproject.toml", "requirements.txt", "go.mod", "Gemfile"] {
            let unchanged = analysed(Request::Write { path, old: &text, new: &text }, FOLDER);
            prop_assert_eq!(unchanged.actions.len(), 1);
        }
        prop_assert!(analysed(Request::Patch(&text), FOLDER).gaps.is_empty());
    }

    #[test]
    fn quoted_text_is_one_argument(text in any_text()) {
        let script = read(&format!("a '{}'", text.replace('\'', "''")));
        prop_assert_eq!(lines(&script), [format!("a,{text}")]);
    }

    #[test]
    fn a_valid_script_gives_each_of_its_commands_once(text in valid_script()) {
        let script = read(&text);
        let marks = script.commands.iter().filter(|command| command.name == "mark");
        prop_assert_eq!(marks.count(), text.matches("mark").count());
        prop_assert!(script.gaps.is_empty(), "{:?}", script.gaps);
    }
}
