use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::base::clock::{DAY_US, parse_rfc3339};

fn filter(text: &str) -> Filter {
    text.parse().unwrap_or_else(|error: FilterError| panic!("{}", error.with_caret()))
}

fn printed(filter: &Filter) -> String {
    syntax::print(&filter.clauses, " ")
}

#[test]
fn what_people_type_is_read_as_they_mean_it() {
    for (typed, meant) in [
        ("\u{feff} Tool:Bash\r\n DECIDED_BY:hook ", "tool:Bash decider:hook"),
        ("a b or c AND d", "((a b) OR (c d))"),
        ("tool:(Read OR Edit) not user:ana*", "(tool:Read OR tool:Edit) -user:ana*"),
        ("command not found", "command \"not\" found"),
        ("NOT(a b) --force -", "-(a b) \"--force\" \"-\""),
        ("'rm -rf' “a b” \"say \"\"hi\"\"\"", "\"rm -rf\" \"a b\" \"say \"\"hi\"\"\""),
        (
            r#"https://a.test/x?y=1 C:\Users "C:\a b\""#,
            r#"https://a.test/x?y=1 C:\Users "C:\a b\""#,
        ),
        ("rm -rf build -x", "rm \"-rf\" build \"-x\""),
        ("find -name -rm -\"ab\" -cd", "find -name -rm NOT ab NOT cd"),
        ("-rf a tool:Bash -v -tool:b", "NOT rf a tool:Bash NOT v -tool:b"),
        ("(std::fs main())", "std::fs \"main()\""),
        ("duration>1.5s file:*\"my dir\"*", "duration:>1.5s file:*\"my dir\"*"),
    ] {
        assert_eq!(printed(&filter(typed)), meant);
    }
}

#[test]
fn a_mistake_is_named_and_pointed_at() {
    let deep = format!("{}a{}", "(".repeat(17), ")".repeat(17));
    for (typed, mistake, message) in [
        ("é outcom:blocked", "outcom", "did you mean \"outcome\"?"),
        ("colour:red", "colour", "unknown field \"colour\"; the fields are session, user"),
        ("outcome:denied", "denied", "one of succeeded, failed, blocked"),
        ("tool: Bash", "tool:", "needs a value"),
        ("a \"b c", "\"b c", "never closed"),
        (r#""say \"hi\"""#, "\"", "write it twice"),
        ("(a b", "(", "never closed"),
        ("a) b", ")", "closes nothing"),
        ("a OR", "OR", "lacks a term"),
        ("since:2026-02-30", "2026-02-30", "takes a time"),
        ("duration:5s", "5s", "a comparison"),
        (&deep, "(", "16 deep"),
        (&"a ".repeat(101), "a", "100 terms"),
        (&"é".repeat(3_000), "", "4096 bytes"),
    ] {
        let error = typed.parse::<Filter>().unwrap_err();
        assert_eq!(error.parts().1, mistake, "{typed}");
        assert!(error.message.contains(message), "{typed}: {error}");
    }
    let error = "é tol:x".parse::<Filter>().unwrap_err();
    assert!(error.with_caret().ends_with("\n  é tol:x\n    ^^^"));
}

#[test]
fn a_date_is_a_whole_day_in_utc() {
    let day = parse_rfc3339("2026-03-31T00:00:00Z").unwrap();
    let range = |text| filter(text).time_range(day + 5);
    for text in ["since:2026-03-31 until:2026-03-31", "since:today until:TODAY"] {
        assert_eq!(range(text), (Some(day), Some(day + DAY_US)));
    }
    assert_eq!(range("since:2026-03-31t02:00:00+02:00"), (Some(day), None));
    assert_eq!(range("until:\"2026-03-31 00:00\" since:1D"), (Some(day + 5 - DAY_US), Some(day)));
}

#[test]
fn retention_may_use_only_what_never_changes() {
    assert!(filter("user:ana -(tool:Read OR mcp:*) since:2026-01-01").check_unchanging().is_ok());
    for text in ["secret", "tool:Read OR -outcome:blocked", "since:7d", "until:today", "file:a"] {
        assert!(filter(text).check_unchanging().is_err(), "{text}");
    }
}

#[test]
fn adding_a_term_narrows_the_whole_filter() {
    let narrowed = filter("a OR b").with(Field::Hook, "my *.sh").unwrap();
    assert_eq!(narrowed.to_string(), "(a OR b) hook:\"my *.sh\"");
    let flipped = narrowed.excluding(Field::Hook, "MY *.sh").unwrap();
    assert_eq!(flipped.to_string(), "(a OR b) -hook:\"MY *.sh\"");
    assert_eq!(flipped.without_field(Field::Hook), filter("a OR b"));
}

fn typed() -> impl Strategy<Value = String> {
    let piece =
        "tool:|file:|since:|is:|duration| OR | and |not |NOT |[ ()\"'“”*:/\\\\>-]| |1d|\\PC|a";
    prop::collection::vec(piece, 0..12).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3_000,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_is_an_error_or_prints_as_the_same_filter(text in typed()) {
        match text.parse::<Filter>() {
            Err(error) => prop_assert_eq!(error.with_caret().lines().count(), 3),
            Ok(parsed) => {
                prop_assert_eq!(&filter(&parsed.to_string()), &parsed);
                prop_assert_eq!(&filter(&printed(&parsed)), &parsed);
                prop_assert!(parsed.condition(Target::Sessions, 0).is_ok());
            }
        }
    }

    #[test]
    fn a_quoted_value_stands_for_itself(value in typed().prop_filter("empty", |it| !it.is_empty())) {
        for lead in ["", "tool:"] {
            let parsed = filter(&format!("{lead}{}", quote(&value)));
            let read: Vec<_> = parsed.terms().iter().map(|term| term.written.exact()).collect();
            prop_assert_eq!(read, [Some(value.as_str())]);
        }
    }
}
