//! The collector's settings. A flag beats its `HOOKTRAIL_*` variable, which beats the file.
//!
//! Each feature owns its section, and checks its values while they are deserialised, so that an
//! error can name the key and the line.

mod file;
pub mod memory;
mod traces;
mod values;

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::Context;
use hooktrail_core::capture::CaptureConfig;
use serde::Deserialize;

use crate::store::Location;
use crate::{alerts, auth, export, findings, ingest, proof, retention, server};
pub use values::{Secret, Span, parsed, under_home};

pub const DEFAULT_LISTEN: &str = "127.0.0.1:7878";

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub listen: Option<Listen>,
    /// The address that people and devices use, if it is not the one listened on.
    pub public_url: Option<PublicUrl>,
    data_dir: Option<PathBuf>,
    database_url: Option<DatabaseUrl>,
    pub capture: CaptureConfig,
    pub auth: auth::Settings,
    pub tls: Option<server::Tls>,
    pub limits: ingest::Limits,
    pub channel: Vec<alerts::Channel>,
    pub alert: Vec<alerts::Rule>,
    pub findings: findings::Settings,
    pub retention: Vec<retention::Rule>,
    pub storage: retention::Storage,
    pub proof: proof::Settings,
    pub export: Vec<export::Export>,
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
        alerts::check(&config)?;
        retention::check(&config)?;
        export::check(&config)?;
        Ok(config)
    }

    pub fn data_dir(&self) -> anyhow::Result<PathBuf> {
        let default = || Some(std::env::home_dir()?.join(".local/share/hooktrail"));
        let given = self.data_dir.as_deref().map(under_home);
        given.or_else(default).context("there is no home folder; give --data-dir")
    }

    pub fn database(&self) -> anyhow::Result<Location> {
        match &self.database_url {
            Some(url) => Ok(url.0.clone()),
            None => Ok(Location::Sqlite(self.data_dir()?.join("hooktrail.db"))),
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
