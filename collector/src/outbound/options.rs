//! The settings `ca_file` and `headers`, which every section that calls a server takes.

use std::collections::BTreeMap;
use std::path::PathBuf;

use reqwest::Certificate;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use serde::Deserialize;

use crate::base::text::BOM;
use crate::base::values::{Secret, under_home};

#[derive(Clone)]
pub struct Options {
    /// Trusted in place of the system's.
    pub authorities: Option<Authorities>,
    pub headers: Headers,
}

/// What `ca_file` holds. It is read with the config, so that a mistake shows at the start.
#[derive(Clone, Deserialize)]
#[serde(try_from = "PathBuf")]
pub struct Authorities {
    pub pem: Vec<u8>,
    pub(super) certificates: Vec<Certificate>,
}

impl TryFrom<PathBuf> for Authorities {
    type Error = String;

    fn try_from(path: PathBuf) -> Result<Self, String> {
        let shown = path.display();
        let file = std::fs::read(under_home(&path));
        let file = file.map_err(|error| format!("cannot read {shown}: {error}"))?;
        let pem = file.strip_prefix(BOM.as_bytes()).unwrap_or(&file).to_vec();

        let certificates = Certificate::from_pem_bundle(&pem).unwrap_or_default();
        if certificates.is_empty() {
            return Err(format!("{shown} holds no PEM certificate"));
        }
        Ok(Self { pem, certificates })
    }
}

/// Sent with every request.
#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, Secret>")]
pub struct Headers(pub(super) HeaderMap);

impl Headers {
    /// Empty if there is none of this name.
    pub fn text(&self, name: &str) -> &str {
        self.0.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    /// Makes a section's `token` the `Authorization` header, unless `headers` has set that.
    pub fn with_token(mut self, scheme: &str, token: Option<&Secret>) -> Result<Self, String> {
        if let Some(token) = token {
            let value = secret_value("token", &format!("{scheme} {}", token.expose()))?;
            self.0.entry(AUTHORIZATION).or_insert(value);
        }
        Ok(self)
    }

    pub fn insert(&mut self, name: &'static str, value: HeaderValue) {
        self.0.insert(name, value);
    }
}

impl TryFrom<BTreeMap<String, Secret>> for Headers {
    type Error = String;

    fn try_from(written: BTreeMap<String, Secret>) -> Result<Self, String> {
        let mut headers = HeaderMap::new();
        for (key, secret) in &written {
            let name = HeaderName::try_from(key);
            let name = name.map_err(|_| format!("{key:?} is not the name of a header"))?;
            headers.insert(name, secret_value(key, secret.expose())?);
        }
        Ok(Self(headers))
    }
}

fn secret_value(key: &str, text: &str) -> Result<HeaderValue, String> {
    let value = HeaderValue::from_str(text);
    let mut value =
        value.map_err(|_| format!("{key} holds a character that no header may have"))?;
    value.set_sensitive(true);
    Ok(value)
}
