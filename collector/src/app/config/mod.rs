//! The collector's settings. A flag beats its `HOOKTRAIL_*` variable, which beats the file.
//!
//! Each feature owns its section, and checks its values while they are deserialised, so that an
//! error can name the key and the line.

mod file;

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::Context;
use hooktrail_core::capture::{self, CaptureConfig};
use serde::Deserialize;

use super::listener;
use crate::base::values::Secret;
use crate::retention::memory;
use crate::store::{Location, Places};
use crate::{access, activity, alerts, export, findings, ingest, proof, retention};

pub const DEFAULT_LISTEN: &str = "127.0.0.1:7878";

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub listen: Option<Listen>,
    /// The address that people and devices use, if it is not the one listened on.
    pub public_url: Option<PublicUrl>,
    /// Where the shims that it serves are, if not near the program.
    pub shim_dir: Option<PathBuf>,
    data_dir: Option<PathBuf>,
    database_url: Option<DatabaseUrl>,
    pub capture: CaptureConfig,
    pub auth: access::Settings,
    pub tls: Option<listener::Tls>,
    pub limits: ingest::Limits,
    pub channel: Vec<alerts::Channel>,
    /// Once loaded, it also has the default rules that apply.
    pub alert: Vec<alerts::Rule>,
    default_alerts: Option<bool>,
    pub findings: findings::Settings,
    pub retention: Vec<retention::Rule>,
    pub storage: retention::Storage,
    pub proof: proof::Settings,
    pub export: Vec<export::Export>,
    pub usage: activity::Prices,
    /// Those that the file names, even if it leaves them empty.
    #[serde(skip)]
    sections: BTreeSet<memory::Section>,
}

/// The flags of every command that opens the database.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Flags {
    /// Where the SQLite database and the keys are kept [default: ~/.local/share/hooktrail]
    #[arg(long, env = "HOOKTRAIL_DATA_DIR", value_name = "DIR", global = true)]
    pub data_dir: Option<PathBuf>,
    /// A postgres:// URL, to use in place of SQLite
    #[arg(
        long,
        env = "HOOKTRAIL_DATABASE_URL",
        value_name = "URL",
        hide_env_values = true,
        global = true
    )]
    pub database_url: Option<String>,
    /// A TOML file of settings
    #[arg(long, env = "HOOKTRAIL_CONFIG", value_name = "FILE", global = true)]
    pub config: Option<PathBuf>,
}

impl Config {
    pub fn load(flags: &Flags) -> anyhow::Result<Self> {
        let mut config = match &flags.config {
            Some(path) => file::read(path)?,
            None => Self::default(),
        };
        config.data_dir = flags.data_dir.clone().or(config.data_dir);
        if let Some(url) = flags.database_url.as_ref().filter(|url| !url.is_empty()) {
            config.database_url = Some(DatabaseUrl(url.parse().context("--database-url")?));
        }
        alerts::defaults::add_to(&mut config.alert, config.default_alerts);
        alerts::check(&config.alert, &config.channel)?;
        retention::check(&config.retention_setup())?;
        export::check(&config.export)?;
        Ok(config)
    }

    /// These settings, with the sections that a reload takes from a newer file.
    pub(super) fn reloaded_from(&self, newer: Self) -> Self {
        use memory::Section::{Alert, Channel, Export, Findings};
        let Self { alert, channel, export, findings, mut sections, .. } = newer;

        let is_reloaded = |section: &_| [Alert, Channel, Export, Findings].contains(section);
        sections.retain(is_reloaded);
        sections.extend(self.sections.iter().filter(|section| !is_reloaded(section)));
        Self { alert, channel, export, findings, sections, ..self.clone() }
    }

    pub fn places(&self) -> Places {
        let database = self.database_url.clone().map(|url| url.0);
        Places { data_dir: self.data_dir.clone(), database }
    }

    pub fn proof_setup(&self) -> proof::Setup {
        proof::Setup { settings: self.proof.clone(), places: self.places() }
    }

    pub fn retention_setup(&self) -> retention::Setup {
        let capture = self.capture.clone().into_policy(String::new());
        retention::Setup {
            schema: super::SCHEMA,
            rules: self.retention.clone(),
            storage: self.storage.clone(),
            proof: self.proof_setup(),
            sections: self.sections.clone(),
            limits_capture: capture != capture::Policy::default(),
        }
    }
}

#[derive(Clone, Deserialize)]
#[serde(try_from = "Secret")]
struct DatabaseUrl(Location);

impl TryFrom<Secret> for DatabaseUrl {
    type Error = anyhow::Error;

    fn try_from(url: Secret) -> anyhow::Result<Self> {
        url.expose().parse().map(Self)
    }
}

/// `HOST:PORT`, or `:PORT` for every interface.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Listen(pub SocketAddr);

impl std::str::FromStr for Listen {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        use std::net::ToSocketAddrs;
        let host = if text.starts_with(':') { "0.0.0.0" } else { "" };
        let addresses = format!("{host}{text}").to_socket_addrs();
        let address = addresses.ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
        address.map(Self).ok_or_else(|| format!("expected an address such as {DEFAULT_LISTEN}"))
    }
}

impl TryFrom<String> for Listen {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// A scheme, host and port, with no slash at the end.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct PublicUrl(pub String);

impl std::str::FromStr for PublicUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let url = url::Url::parse(text).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https") && url.path() == "/");
        let url =
            url.ok_or("expected a URL with no path, such as https://hooktrail.example.com")?;
        Ok(Self(url.origin().ascii_serialization()))
    }
}

impl TryFrom<String> for PublicUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::file::parse;
    use crate::retention::memory::{Memory, Section};

    fn missing(before: &str, after: &str) -> String {
        let checked = Memory::of(&parse(before).unwrap().retention_setup())
            .check(&parse(after).unwrap().retention_setup(), Section::ALL);
        checked.err().map(|missing| Section::list(&missing.0)).unwrap_or_default()
    }

    #[test]
    fn a_section_may_go_unless_it_protects_something_or_all_go_at_once() {
        let (longer, shorter) = ("[[retention]]\ncontent = '1y'", "[[retention]]\ncontent = '1d'");
        let facts_only = "[capture]\nlevel = 'facts'";

        assert_eq!(missing(longer, facts_only), "[[retention]]");
        assert_eq!(missing(facts_only, longer), "[capture]");
        assert_eq!(missing("storage.audit = 'forever'", shorter), "[storage]");
        assert_eq!(missing(shorter, "listen = ':1'"), "[[retention]]");
        assert_eq!(missing(shorter, facts_only), "");
        assert_eq!(missing(longer, shorter), "");
        assert_eq!(missing("listen = ':1'", ""), "");
    }

    #[test]
    fn an_empty_section_asks_for_its_defaults() {
        let before = "[capture]\nlevel = 'facts'\n[[retention]]\ncontent = 'forever'";
        assert_eq!(missing(before, "retention = []\n[capture]"), "");
    }
}
