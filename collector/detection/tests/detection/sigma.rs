use crate::{LINUX, WINDOWS, rules, run, signs};

/// A detection, a command that it matches, and one that it does not.
#[rustfmt::skip]
const CONSTRUCTS: &[(&str, &str, &str)] = &[
    ("a: {Image|endswith: /tool}, condition: a", "/opt/TOOL x", "tools"),
    ("a: {CommandLine|contains|all: [one, two]}, condition: a", "x two one", "x one"),
    ("a: {CommandLine|startswith|cased: Tool}, condition: a", "Tool", "tool"),
    ("a: {CommandLine: 'x a*c?'}, condition: a", "x abbcd", "x abbc"),
    ("a: {CommandLine|contains|windash: ' -go'}, condition: a", "x /go", "x go"),
    ("a: {CommandLine|base64offset|contains: payload}, condition: a", "x eHBheWxvYWQ=", "x payload"),
    ("a: {CommandLine|base64|contains: abc}, condition: a", "x YWJj", "x abc"),
    ("a: {CommandLine|wide|base64offset|contains: ping}, condition: a", "x cABpAG4AZwA=", "x ping"),
    (r"a: {CommandLine|re: 'v\d{2}(a|bc)?$'}, condition: a", "x v12", "x V12"),
    ("a: {CommandLine|re|i: 'disk'}, condition: a", "x DIſ\u{212a}", "x disc"),
    ("a: {CommandLine|contains: 'ÉCOLE'}, condition: a", "x école", "x ecole"),
    ("a: {ParentCommandLine|exists: true}, condition: a", "sudo x", "x"),
    ("a: {ParentCommandLine: null, Program: x}, condition: a", "x", "sudo x"),
    ("a: {CommandLine|fieldref: Program}, condition: a", "x", "x y"),
    ("a: [needle, pin], condition: a", "x needle", "x hay"),
    ("a: [{OriginalFileName: x.exe}, {Image|endswith: /x}], condition: a", "x", "y"),
    ("a1: {Program: x}, a2: {CommandLine|contains: q}, condition: all of a*", "x q", "x"),
    ("a: {Program: x}, b: {Program: y}, condition: 1 of them", "y", "z"),
    ("a: {Program: x}, b: {Program: y}, condition: [a, b]", "y", "z"),
    ("a: {Program: x}, b: {Program: y}, condition: a or not (b or a)", "z", "y"),
];

fn rule(name: &str, source: &str, detection: &str) -> String {
    format!(
        "title: {name}\nauthor: Ana\nlogsource: {{{source}}}\ndetection: {{{detection}}}\n---\n"
    )
}

#[test]
fn every_construct_of_sigma_matches_through_the_prefilter() {
    let source = "category: process_creation, product: linux";
    let texts = CONSTRUCTS
        .iter()
        .zip(0..)
        .map(|((detection, ..), n)| rule(&format!("r{n}"), source, detection));
    let rules = rules(&texts.collect::<String>());

    for ((detection, hit, miss), n) in CONSTRUCTS.iter().zip(0..) {
        let matches = |script| signs(&run(&rules, LINUX, script)).contains(&format!("r{n}"));
        assert!(matches(hit) && !matches(miss), "{detection}");
    }
}

#[test]
fn a_product_selects_by_system_and_a_match_is_explained() {
    let windows = "category: process_creation, product: windows";
    let rules = rules(&[
        rule("program", windows, r"a: {Image|endswith: '\tool.exe'}, condition: a"),
        rule("cmdlet", windows, r"a: {Image|endswith: '\powershell.exe', CommandLine|contains: Get-Date}, condition: a"),
        rule("mac", "category: process_creation, product: macos", "a: {Image|endswith: /tool}, condition: a"),
        rule("port", "category: network_connection", "a: {DestinationIp|cidr: 10.0.0.0/8, DestinationPort|gt: 999}, condition: a"),
    ].concat());

    assert_eq!(signs(&run(&rules, WINDOWS, "tool; Get-Date")), ["program", "cmdlet"]);
    assert_eq!(signs(&run(&rules, LINUX, "tool; curl 10.1.1.1:80")), [""; 0]);
    assert_eq!(signs(&run(&rules, LINUX, "curl 10.1.1.1:8080")), ["port"]);

    let detection = run(&rules, "/Users/dev/shop", "sudo tool");
    let found = detection.findings(|_| true)[0];
    assert_eq!(found.rule.author, "Ana");
    assert_eq!((&*found.fields[0].name, &*found.fields[0].value), ("Image", "/tool"));
}

#[test]
fn a_filter_narrows_a_built_in_rule() {
    let rules = rules(
        "title: Scratch remote\nlogsource: {category: process_creation}\n\
         filter: {rules: [force-push], selection: {Words|contains: ' scratch '}, condition: not selection}",
    );
    assert_eq!(signs(&run(&rules, LINUX, "git push -f scratch")), [""; 0]);
    assert_eq!(signs(&run(&rules, LINUX, "git push -f origin")), ["force-push"]);
}

#[test]
fn a_costly_rule_is_skipped_by_name_and_the_others_run() {
    let source = "category: process_creation";
    let slow = rule("slow", source, "a: {CommandLine|re: '[ab]*a[ab]{4000}[cd]'}, condition: a");
    let rules = rules(&(slow + &rule("quick", source, "a: {Program: x}, condition: a")));

    let detection = run(&rules, LINUX, &format!("x {}; rm -rf /", "ab".repeat(50_000)));
    assert_eq!(signs(&detection), ["deletes-system", "quick"]);
    assert_eq!(Vec::from_iter(detection.skipped.iter().map(|rule| &rule.title)), ["slow"]);
}
