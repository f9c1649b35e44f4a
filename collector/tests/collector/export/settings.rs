use hooktrail_tests::{Database, Engine};

#[test]
fn a_section_that_cannot_work_is_refused_by_its_cause() {
    let database = Database::new(Engine::Sqlite);
    let file = "name = 'a'\nkind = 'file'\npath = 'out'";
    for (section, cause) in [
        ("name = 'a'\nkind = 'kafka'".to_owned(), "not one of: otlp, splunk, file"),
        ("name = '../a'\nkind = 'file'".to_owned(), "name must be"),
        ("name = 'a'\nkind = 'splunk'\nurl = 'https://a.test'".to_owned(), "token is missing"),
        ("name = 'a'\nkind = 'otlp'\nurl = 'a.test:4318/otter'".to_owned(), "url must start with"),
        (format!("{file}\nindex = 'main'"), "index is not a setting of the kind \"file\""),
        (format!("{file}\nfilter = 'tol:Bash'"), "line 5: export[0].filter: unknown field \"tol\""),
        (format!("{file}\nfilter = 'since:1h'"), "relative time"),
        (format!("{file}\n[[export]]\n{file}"), "two exports are named \"a\""),
    ] {
        let config = database.data_dir().join("config.toml");
        std::fs::write(&config, format!("[[export]]\n{section}")).unwrap();
        let mut check = database.command(&["config", "check"]);
        let output = check.arg("--config").arg(&config).output().unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && error.contains(cause), "{section}: {error}");
        assert!(!error.contains("otter"));
    }
}
