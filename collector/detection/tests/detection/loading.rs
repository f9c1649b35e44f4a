use std::fs;

use hooktrail_detection::RuleSet;

use crate::load;

const RULE: &str = "title: Production
logsource:
  category: process_creation
detection:
  selection:
    CommandLine|contains: prod
  condition: selection
level: high
examples:
  match: [kubectl --context prod get pods]
  no-match:
    - kubectl get pods
";

#[test]
fn files_load_as_people_save_them() {
    let folder = tempfile::tempdir().unwrap();
    let save = |name: &str, bytes: &[u8]| fs::write(folder.path().join(name), bytes).unwrap();
    let named = |title| RULE.replace("Production", title);
    fs::create_dir(folder.path().join("more")).unwrap();

    let two = format!("\u{feff}---\n{}--- # next\n{}silent: true\n", named("A"), named("B"));
    save("a.yml", two.replace('\n', "\r\n").as_bytes());
    let wide = format!("\u{feff}{}", named("C"));
    save("more/c.YAML", &Vec::from_iter(wide.encode_utf16().flat_map(u16::to_le_bytes)));
    save("README.md", b"{");
    save(".a.yml", b"{");
    save("huge.yml", &vec![b'#'; 2 << 20]);

    let loaded = RuleSet::load(&[folder.path(), &folder.path().join("missing")]);
    let own = loaded.rules.rules().filter(|rule| !rule.is_built_in);
    let own: Vec<_> = own.map(|rule| (&*rule.title, rule.line, rule.is_silent)).collect();
    assert_eq!(own, [("A", 2, false), ("B", 15, true), ("C", 1, false)]);
    assert!(matches!(&loaded.errors[..], [huge, missing]
        if huge.cause.contains("1 MiB") && missing.file.ends_with("missing")));
}

#[test]
fn an_error_names_its_line_and_cause_and_spares_the_other_rules() {
    let faults = [
        ("|contains", "|containz", 6, "containz"),
        ("|contains: prod", "|re: '(prod'", 6, "unclosed group"),
        ("|contains: prod", "|re: '(a{200}){200}'", 6, "larger than"),
        ("condition: selection", "condition: selektion", 7, "selektion"),
        ("condition: selection", "condition: selection and", 7, "ondition"),
        ("level: high", "level: grave", 8, "level must be"),
        ("level: high", "level: high: very", 8, "not valid YAML"),
        ("Broken", "Production", 1, "same id or name"),
    ];
    let broken = RULE.replace("Production", "Broken");
    let documents = faults.map(|(old, new, ..)| broken.replace(old, new));
    let loaded = load(&format!("{RULE}---\n{}", documents.join("---\n")));

    assert_eq!(loaded.errors.len(), faults.len(), "{:#?}", loaded.errors);
    for ((error, (.., line, cause)), place) in loaded.errors.iter().zip(faults).zip(1..) {
        assert!(error.line == Some(13 * place + line) && error.cause.contains(cause), "{error}");
    }
    assert!(loaded.rules.rule("Production").is_some());
}

#[test]
fn a_field_that_is_never_filled_warns_and_a_wrong_example_fails() {
    let loaded = load(&RULE.replace("CommandLine", "Commandline"));
    let warning =
        "team.yml:6: the field Commandline is never filled in process_creation, but CommandLine is";
    assert_eq!(loaded.warnings[0].to_string(), warning);

    let checked = loaded.rules.check(|rule| !rule.is_built_in);
    assert_eq!(
        (checked.examples, checked.failures.len(), checked.failures[0].line),
        (2, 1, Some(10))
    );
}

#[test]
fn the_rules_in_the_manual_work() {
    let manual = include_str!("../../../../docs/rules.md");
    let blocks = manual.split("```yaml").skip(1).filter_map(|block| block.split("```").next());
    let loaded = load(&blocks.collect::<Vec<_>>().join("---"));
    assert_eq!((loaded.errors, loaded.warnings), (vec![], vec![]));

    let checked = loaded.rules.check(|rule| !rule.is_built_in);
    assert_eq!((checked.examples, checked.failures), (4, vec![]));
}

#[test]
fn an_id_neither_hides_a_built_in_sign_nor_outgrows_a_key() {
    let rules = crate::rules(&format!("name: force-push\n{RULE}"));
    let signs = crate::signs(&crate::run(&rules, crate::LINUX, "git push -f prod"));
    assert_eq!(signs, ["team:force-push", "force-push"]);

    for id in ["''".to_owned(), "x".repeat(3_000)] {
        assert!(load(&format!("id: {id}\n{RULE}")).errors[0].cause.contains("1024 bytes"));
    }
}
