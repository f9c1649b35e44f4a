//! Reads the TOML file. An error names the key and the line, and never shows the line itself,
//! which may hold a secret.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, anyhow};
use serde::de::IgnoredAny;

use super::Config;

pub(super) fn read(path: &Path) -> anyhow::Result<Config> {
    let text = std::fs::read_to_string(path)
        .with_context(|| format!("cannot read {} as UTF-8 text", path.display()))?;
    parse(&text).map_err(|error| anyhow!("{}, {error}", path.display()))
}

pub(super) fn parse(text: &str) -> Result<Config, String> {
    let describe = |key: String, error: toml_edit::de::Error| {
        let start = error.span().map_or(0, |span| span.start);
        let line = 1 + text.bytes().take(start).filter(|byte| *byte == b'\n').count();
        let key = if key.len() > 1 { format!("{key}: ") } else { String::new() };
        format!("line {line}: {key}{}", error.message().trim())
    };
    let document = toml_edit::de::Deserializer::parse(text);
    let document = document.map_err(|error| describe(String::new(), error))?;
    let mut config: Config = serde_path_to_error::deserialize(document)
        .map_err(|error| describe(error.path().to_string(), error.into_inner()))?;

    let keys: BTreeMap<String, IgnoredAny> =
        toml_edit::de::from_str(text).map_err(|error| describe(String::new(), error))?;
    config.sections = keys.keys().filter_map(|key| key.parse().ok()).collect();
    Ok(config)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(text: &str) -> String {
        parse(text).err().expect("the file is refused")
    }

    #[test]
    fn an_error_names_the_key_and_the_line() {
        assert!(error("\n\nlisen = 'x'").starts_with("line 3: lisen: unknown field `lisen`"));
        assert!(error("\nlisten = 'nowhere'").starts_with("line 2: listen: expected an address"));
        assert!(error("\ndatabase_url = 'db'").starts_with("line 2: database_url: a database URL"));
        assert!(error("[capture]\n\nbogus = 1").starts_with("line 3: capture.bogus:"));
    }

    #[test]
    fn an_error_does_not_show_the_line() {
        let message = error("database_url = \"postgres://app:quiet-otter@db");
        assert!(message.starts_with("line 1: ") && !message.contains("otter"), "{message}");
    }

    #[test]
    fn a_tilde_is_the_home_folder() {
        let folder = parse("data_dir = '~/trail'").unwrap().places().data_dir().unwrap();
        assert_eq!(folder, std::env::home_dir().unwrap().join("trail"));
    }

    #[test]
    fn a_file_saved_on_windows_reads_the_same() {
        let config = parse("\u{feff}# Ours\r\nlisten = \":9000\"\r\n").unwrap();
        assert_eq!(config.listen.unwrap().0.to_string(), "0.0.0.0:9000");
    }
}
