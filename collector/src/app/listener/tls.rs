//! The `[tls]` section. A renewed certificate is picked up without a restart.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use serde::Deserialize;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{ServerConfig, crypto};

use crate::base::text::strip_bom;

const RELOAD_EVERY: Duration = Duration::from_secs(60);

#[derive(Clone, Deserialize)]
#[serde(try_from = "Files")]
pub struct Tls {
    files: Files,
    acceptor: TlsAcceptor,
    read_at: Instant,
}

/// Both are PEM. The certificate comes first in its file, then the rest of its chain.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Files {
    certificate: PathBuf,
    key: PathBuf,
}

impl Tls {
    pub(super) fn acceptor(&mut self) -> TlsAcceptor {
        if self.read_at.elapsed() >= RELOAD_EVERY {
            self.read_at = Instant::now();
            match self.files.read() {
                Ok(renewed) => self.acceptor = renewed,
                Err(error) => tracing::warn!("keeping the old certificate: {error:#}"),
            }
        }
        self.acceptor.clone()
    }
}

impl TryFrom<Files> for Tls {
    type Error = String;

    fn try_from(files: Files) -> Result<Self, String> {
        let acceptor = files.read().map_err(|error| format!("{error:#}"))?;
        Ok(Self { files, acceptor, read_at: Instant::now() })
    }
}

impl Files {
    fn read(&self) -> anyhow::Result<TlsAcceptor> {
        let text = |path: &PathBuf| {
            let text = std::fs::read_to_string(crate::base::values::under_home(path));
            let text = text.with_context(|| format!("cannot read {} as PEM", path.display()))?;
            anyhow::Ok(strip_bom(&text).to_owned())
        };
        let chain: Result<Vec<_>, _> =
            CertificateDer::pem_slice_iter(text(&self.certificate)?.as_bytes()).collect();
        let chain = (chain.ok().filter(|chain| !chain.is_empty()))
            .with_context(|| format!("{} holds no certificate", self.certificate.display()))?;
        // The parser's own error may quote a line of the key.
        let key = (PrivateKeyDer::from_pem_slice(text(&self.key)?.as_bytes()).ok())
            .with_context(|| format!("{} holds no unencrypted private key", self.key.display()))?;
        let provider = Arc::new(crypto::aws_lc_rs::default_provider());
        let mut config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key)
            .context("the key does not fit the certificate")?;
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(Arc::new(config).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_that_are_not_pem_are_named() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let files = Files { certificate: file.path().into(), key: file.path().into() };
        assert!(Tls::try_from(files).err().unwrap().ends_with("holds no certificate"));
    }
}
