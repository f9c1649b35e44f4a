//! Seeded properties. `PROPTEST_CASES` sets how many scripts each one tries.

use std::io::Write;
use std::process::{Command, Stdio};

use hooktrail_actions::Budget;
use hooktrail_actions::shell::Script;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::{FOLDER, lines, read};

#[rustfmt::skip]
const TOKENS: &[&str] = &[
    " ", " ", " ", "\n", "\r\n", "\t", ";", ";;", "&", "&&", "|", "||", "(", ")", "((", "))", "{", "}",
    "{ ", ",", "[[ ", " ]]", " =~ ", "[", "]", "$", "$(", "$((", "${", "$[", "$'", "$x", "`", "'", "\"",
    "\\", "\\\n", "\\x", "\\u", "\\c", "#", "<", ">", "<<", "<<-", "<<<", "<(", ">&", "2", "E", "\nE\n",
    "x=", "x+=(", "x[", "@(", "! ", "if ", "then ", "fi ", "for x in ", "do ", "done ", "while ",
    "case ", " in ", "esac ", "f()", "function ", "time ", "coproc ", "eval ", "sh -c ", "sh ", "echo ",
    "sudo ", "-", "-I", "xargs ", "find -exec ", "cd ", "export ", "ssh ", "a", "é",
];
#[rustfmt::skip]
const SIMPLE: &[&str] = &[
    "mark", "mark 'a;b' \"c)\" \\' é", "x=1 mark >f 2>&1", "mark $'\\'' ${x:-y} $((1<<2))", "mark a#b fi }",
    "mark <<<x \\\n y",
];
/// `A` and `B` stand for scripts.
#[rustfmt::skip]
const FORMS: &[&str] = &[
    "A; B", "A && B", "A |\n B", "A # it's\nB", "A & B", "( A ) || { B; } >f", "if A; then B; fi",
    "while A\ndo B; done", "for x in $( A ); do B; done", "case $( A ) in a|b) B;; esac",
    "f() { A; }; B", "x=\"$( A )\" y=( <( B ) )", "[[ -n $( A ) && a < b ]] && B",
    ": ${x:-$( A )} $(( $( B ) + 1 ))", "{ A; } <<'E' && :\n) ' `\nE\nB",
];

fn shell_shaped() -> impl Strategy<Value = String> {
    let token = prop_oneof![
        12 => select(TOKENS).prop_map(str::to_owned),
        1 => any::<char>().prop_map(String::from),
    ];
    prop::collection::vec(token, 0..60).prop_map(|tokens| tokens.concat())
}

fn valid_script() -> impl Strategy<Value = String> {
    select(SIMPLE).prop_map(str::to_owned).prop_recursive(5, 24, 2, |inner| {
        (select(FORMS), inner.clone(), inner)
            .prop_map(|(form, first, second)| form.replace('A', &first).replace('B', &second))
    })
}

/// With `-n`, Bash checks the syntax and runs nothing.
fn bash_accepts(text: &str) -> bool {
    let mut bash = Command::new("bash");
    let mut bash = bash.arg("-n").stdin(Stdio::piped()).spawn().unwrap();
    bash.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    bash.wait().unwrap().success()
}

#[test]
fn every_character_is_a_word_of_its_own() {
    let characters: Vec<char> = ('\u{80}'..=char::MAX).collect();
    for some in characters.chunks(20_000) {
        let word = String::from_iter(some);
        let script = read(&format!("a {{{word},x}}"));
        assert!(script.gaps.is_empty());
        assert!(script.commands[0].arguments == [word.as_str(), "x"]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_is_read_and_commands_point_only_backwards(text in shell_shaped()) {
        for (place, command) in read(&text).commands.iter().enumerate() {
            prop_assert!(command.piped_from.end <= place && command.substituted_from.end <= place);
            prop_assert!(command.parent < Some(place));
        }
    }

    #[test]
    fn a_small_budget_gives_the_same_script_or_says_so(text in shell_shaped(), units in 0..20_000_usize) {
        let script = Script::read(&text, FOLDER, &Budget::of(units));
        prop_assert!(script.gaps.iter().any(|gap| gap.is_limit()) || script == read(&text));
    }

    #[test]
    fn quoted_text_is_one_argument(text in shell_shaped()) {
        let text = text.replace('\r', "");
        let script = read(&format!("a '{}'", text.replace('\'', r"'\''")));
        prop_assert_eq!(lines(&script), [format!("a,{text}")]);
    }

    #[test]
    fn a_valid_script_gives_each_of_its_commands_once(text in valid_script()) {
        let script = read(&text);
        let marks = script.commands.iter().filter(|command| command.name == "mark");
        prop_assert_eq!(marks.count(), text.matches("mark").count());
        prop_assert!(script.gaps.is_empty(), "{:?}", script.gaps);
    }

    #[test]
    fn a_cut_script_keeps_the_commands_before_the_cut(text in valid_script(), cut in 0..400_usize) {
        let script = read(&format!("first\n{}", &text[..text.floor_char_boundary(cut)]));
        prop_assert_eq!(&lines(&script)[0], "first");
    }

    #[test]
    #[ignore = "needs Bash 5"]
    fn bash_agrees_that_the_valid_scripts_are_valid(text in valid_script()) {
        prop_assert!(bash_accepts(&text));
    }
}
