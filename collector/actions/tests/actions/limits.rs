//! Scripts that are made to exhaust the stack, the time or the memory.

use hooktrail_actions::shell::{Gap, MAX_SCRIPT_BYTES};

use crate::{lines, read};

/// Half of what a thread gets by default, so that the caller has the other half.
const STACK_BYTES: usize = 1 << 20;

#[rustfmt::skip]
const OPENERS: &[&str] = &[
    "( ", "{ ", "$(", "\"$(", "<(", "${x:-", "\"${x:-", "${x:-<(", "$((", "$[", "x=(", "@($(", "if ",
    "while ", "for x in 1; do ", "case x in x) ", "f() { ", "function f ", "[[ $(", "sudo ",
    "eval ", "a >$(", "a <<E\n$(", "a | { ", "find -exec ", "xargs ",
];

#[test]
fn nesting_of_any_kind_is_reported_and_fits_a_small_stack() {
    let read_all = || {
        for opener in OPENERS {
            let script = read(&format!("first; {}a", opener.repeat(500)));
            assert!(script.gaps.contains(&Gap::TooDeep), "{opener}: {:?}", script.gaps);
            assert_eq!(lines(&script)[0], "first");

            // Each inner script has a parser of its own, which must go on from the same depth.
            let again = format!("x='{} eval \"$x\"'; eval \"$x\"", opener.repeat(20));
            assert!(!read(&again).gaps.is_empty(), "{opener}");
        }
    };
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(read_all).unwrap().join().unwrap();
}

#[test]
fn what_is_too_deep_hides_neither_itself_nor_what_follows() {
    let script = read(&format!("{}inside{}; after", "( ".repeat(200), " )".repeat(200)));
    assert_eq!(lines(&script), ["inside", "after"]);
}

#[test]
fn scripts_that_multiply_themselves_run_out_of_budget() {
    let long = "a".repeat(50_000);
    for text in [
        format!("x=a; {}", "x=$x$x; ".repeat(100)),
        format!("x={long}; {}", "x+=a; ".repeat(1_000)),
        format!("x={long}; a {}", "$x ".repeat(10_000)),
        "x='eval \"$x\"; eval \"$x\"'; eval \"$x\"".to_owned(),
        format!("find -name {long} -exec a {} +", "{}".repeat(50_000)),
        format!("echo {long} | xargs -I% a {}", "%".repeat(50_000)),
        format!("echo {long} {}", "| cat ".repeat(10_000)),
        format!("a {long}{}", "{1,2}".repeat(10)),
    ] {
        let script = read(&format!("first; {text}"));
        assert!(script.gaps.contains(&Gap::OutOfBudget), "{:.40}: {:?}", text, script.gaps);
        assert_eq!(lines(&script)[0], "first");
    }
}

#[test]
fn what_is_too_long_is_read_as_far_as_the_limit() {
    let script = read(&format!("first #{}\nlast", "é".repeat(MAX_SCRIPT_BYTES)));
    assert_eq!(lines(&script), ["first"]);
    assert_eq!(Vec::from_iter(script.gaps), [Gap::TooLong]);

    let script = read(&format!("a {}; last", "{1,2}".repeat(40)));
    assert_eq!(lines(&script)[1], "last");
    assert_eq!(Vec::from_iter(script.gaps), [Gap::TooLong]);
}

#[test]
fn a_tree_that_outgrows_the_budget_is_still_walked() {
    let script = read(&format!("{{ {} }}", "a;".repeat(200_000)));
    assert!(script.commands.len() > 10_000);
    assert_eq!(Vec::from_iter(script.gaps), [Gap::OutOfBudget]);
}
