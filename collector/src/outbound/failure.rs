//! Why a call failed, in words that are fit for a page and the log.

use std::error::Error;
use std::io;
use std::time::Duration;

use tokio_rustls::rustls::{self, CertificateError};

use super::Retry;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    /// Holds no URL, credential or text of the server's.
    pub message: String,
    pub retry: Retry,
}

impl Failure {
    /// One that may pass.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), retry: Retry::BackOff }
    }

    /// One that another attempt would only repeat.
    pub fn permanent(message: impl Into<String>) -> Self {
        Self { message: message.into(), retry: Retry::Never }
    }

    pub fn timed_out(limit: Duration) -> Self {
        Self::new(format!("no answer in {} s", limit.as_secs()))
    }

    /// The words are our own or the operating system's, since a library's may name the URL.
    pub fn unreachable(error: &(dyn Error + 'static)) -> Self {
        let mut causes = std::iter::successors(Some(error), |error| cause_of(*error));
        let reason = causes.find_map(explain).unwrap_or_else(|| "the connection broke".to_owned());
        Self::new(format!("cannot reach the server: {reason}"))
    }
}

/// The `source` of an I/O error skips the error that it wraps.
fn cause_of<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
        Some(wrapped) => Some(wrapped),
        None => error.source(),
    }
}

fn explain(error: &(dyn Error + 'static)) -> Option<String> {
    if let Some(error) = error.downcast_ref::<rustls::Error>() {
        return Some(explain_tls(error).to_owned());
    }

    let error = error.downcast_ref::<io::Error>()?;
    if error.raw_os_error().is_some() {
        return Some(error.kind().to_string());
    }
    // The standard library has no kind of error for a name that does not resolve.
    error.to_string().contains("lookup").then(|| "its name is unknown".to_owned())
}

fn explain_tls(error: &rustls::Error) -> &'static str {
    use CertificateError::*;

    match error {
        rustls::Error::InvalidCertificate(fault) => match fault {
            Expired | ExpiredContext { .. } => "its certificate has expired",
            NotValidYet | NotValidYetContext { .. } => "its certificate is not valid yet",
            NotValidForName | NotValidForNameContext { .. } => {
                "its certificate is for another name"
            }
            _ => "its certificate is not trusted; for a private CA, set ca_file",
        },
        rustls::Error::InvalidMessage(_) => "it does not speak TLS on this port",
        _ => "the TLS handshake failed",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cause_is_found_however_it_is_wrapped_and_is_never_quoted() {
        let told = |error: io::Error| Failure::unreachable(&io::Error::other(error)).message;
        let expired = rustls::Error::InvalidCertificate(CertificateError::Expired);

        assert!(told(io::Error::other(expired)).ends_with("its certificate has expired"));
        assert!(told(io::Error::other("failed to lookup a.example")).ends_with("name is unknown"));
        assert_eq!(
            told(io::Error::other("https://a.example/private")),
            "cannot reach the server: the connection broke"
        );
    }
}
