use std::collections::BTreeSet;
use std::sync::LazyLock;

use hooktrail_detection::{Hit, RuleSet};
use proptest::prelude::*;

use crate::{LINUX, rules, run, signs};

const TYPES: [&str; 4] = ["event_count", "value_count", "temporal", "temporal_ordered"];

static RULES: LazyLock<RuleSet> = LazyLock::new(|| {
    let bases = ["a", "b"].map(|name| {
        format!(
            "title: {name}\nname: {name}\nlogsource: {{category: process_creation}}\n\
             detection: {{one: {{Program: {name}}}, condition: one}}\n---\n"
        )
    });
    let correlations = TYPES.map(|kind| {
        let condition = if kind.ends_with("count") { ", condition: {gte: 3, field: Words}" } else { "" };
        format!(
            "title: {kind}\n\
             correlation: {{type: {kind}, rules: [a, b], group-by: [Session], timespan: 10s{condition}}}\n---\n"
        )
    });
    rules(&(bases.concat() + &correlations.concat()))
});

/// The records where it has fired, once these have arrived. A record is numbered by its second.
fn firings(kind: &str, arrivals: &[(i64, &str)]) -> Vec<i64> {
    let correlation = RULES.rule(kind).unwrap().correlation.as_ref().unwrap();
    let (mut stored, mut fired) = (Vec::new(), BTreeSet::new());
    for &(second, script) in arrivals {
        let hits = run(&RULES, LINUX, script).hits;
        for (_, hit) in hits.into_iter().filter(|(rule, _)| rule.id == kind) {
            let hit = Hit { record: second, time_us: second * 1_000_000, ..hit };
            let change = correlation.judge(&hit, &stored);
            assert!(change.withdrawn.iter().all(|record| fired.remove(record)));
            assert!(change.fired.iter().all(|firing| fired.insert(firing.record)));
            stored.push(hit);
        }
    }
    fired.into_iter().collect()
}

#[test]
fn each_type_fires_once_for_each_episode() {
    let calls = [
        (1, "b"),
        (2, "a"),
        (3, "a"),
        (4, "b x"),
        (5, "b"),
        (40, "a"),
        (50, "b"),
        (70, "a"),
        (81, "b"),
    ];
    let expected: [&[i64]; 4] = [&[3], &[4], &[2, 50], &[4, 50]];
    for (kind, expected) in TYPES.into_iter().zip(expected) {
        assert_eq!(firings(kind, &calls), expected, "{kind}");
    }
}

#[test]
fn a_record_seen_twice_counts_once_and_a_step_raises_nothing() {
    assert_eq!(firings("event_count", &[(1, "a"), (1, "a"), (2, "a")]), [0; 0]);
    assert_eq!(firings("event_count", &[(1, "a; a; a")]), [1]);
    assert_eq!(signs(&run(&RULES, LINUX, "a")), [""; 0]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_order_of_arrival_changes_nothing(
        arrivals in prop::collection::btree_map(0..90_i64, prop::sample::select(&["a", "b", "a x", "b x"][..]), 0..24)
            .prop_map(Vec::from_iter)
            .prop_shuffle(),
    ) {
        let mut in_order = arrivals.clone();
        in_order.sort_unstable();
        for kind in TYPES {
            prop_assert_eq!(firings(kind, &arrivals), firings(kind, &in_order));
        }
    }
}
