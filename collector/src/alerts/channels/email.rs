//! Plain-text mail over SMTP.

use lettre::message::header::{ContentType, HeaderName, HeaderValue};
use lettre::transport::smtp::client::{Certificate, CertificateStore, Tls, TlsParameters};
use lettre::transport::smtp::extension::ClientId;
use lettre::{AsyncSmtpTransport, AsyncTransport, Tokio1Executor};
use url::{Host, Url};

use super::Channel;
use crate::alerts::message::Message;
use crate::outbound::{Authorities, Failure};

const WRONG_PASSWORD: u16 = 535;

pub(super) async fn send(
    channel: &Channel,
    message: &Message,
    to: Option<&str>,
) -> Result<(), Failure> {
    let mail = compose(channel, message, to);
    let mail = mail.ok_or_else(|| Failure::permanent("the mail has no recipient"))?;
    let mut url = channel.url.clone();
    let says_how = url.query_pairs().any(|(key, _)| key == "tls");
    if url.password().is_some() && !says_how {
        // A password crosses the network in the clear only if the URL asks for that.
        url.query_pairs_mut().append_pair("tls", "required");
    }

    let mut transport =
        AsyncSmtpTransport::<Tokio1Executor>::from_url(url.as_str()).map_err(failure)?;
    // A path in the URL is the name to greet with, which `from_url` has taken.
    if let Some(name) = own_name(channel, message).filter(|_| url.path().len() <= 1) {
        transport = transport.hello_name(ClientId::Domain(name));
    }
    if let Some(authorities) = &channel.options.authorities {
        let unusable = |_| Failure::new("cannot use the certificates in ca_file");
        transport = transport.tls(private_tls(&url, authorities).map_err(unusable)?);
    }
    transport.build::<Tokio1Executor>().send(mail).await.map(drop).map_err(failure)
}

/// Some relays refuse a greeting that has no full domain name. The message's link has the host of
/// `public_url`.
fn own_name(channel: &Channel, message: &Message) -> Option<String> {
    let public = Url::parse(&message.url).ok().and_then(|link| Some(link.host()?.to_owned()));
    let sender = channel.from.as_ref().and_then(|from| Host::parse(from.email.domain()).ok());

    [public, sender].into_iter().find_map(|host| match host? {
        Host::Domain(name) if name.contains('.') => Some(name),
        _ => None,
    })
}

/// Whoever names a CA wants TLS, so it is required unless the URL says otherwise.
fn private_tls(
    url: &Url,
    authorities: &Authorities,
) -> Result<Tls, lettre::transport::smtp::Error> {
    let parameters = TlsParameters::builder(url.host_str().unwrap_or_default().to_owned())
        .certificate_store(CertificateStore::None)
        .add_root_certificate(Certificate::from_pem(&authorities.pem)?)
        .build()?;

    let optional = url.query_pairs().any(|(key, value)| key == "tls" && value == "opportunistic");
    Ok(match url.scheme() {
        "smtps" => Tls::Wrapper(parameters),
        _ if optional => Tls::Opportunistic(parameters),
        _ => Tls::Required(parameters),
    })
}

fn compose(channel: &Channel, message: &Message, to: Option<&str>) -> Option<lettre::Message> {
    let from = channel.from.clone()?;
    let automatic = HeaderName::new_from_ascii_str("Auto-Submitted");
    let mail = lettre::Message::builder()
        .message_id(Some(format!("<{}@{}>", message.message_id, from.email.domain())))
        .from(from)
        .subject(&message.title)
        .header(ContentType::TEXT_PLAIN)
        .raw_header(HeaderValue::new(automatic, "auto-generated".to_owned()));
    let recipients = channel.to.iter().cloned().chain(to.and_then(|to| to.parse().ok()));
    let body =
        format!("{}\n\n{}\n\n{}\n{}\n", message.title, message.text, message.byline(), message.url);
    recipients.fold(mail, |mail, to| mail.to(to)).body(body).ok()
}

/// Only the reply's code is kept, since its text repeats addresses.
fn failure(error: lettre::transport::smtp::Error) -> Failure {
    let message = match error.status() {
        Some(code) if u16::from(code) == WRONG_PASSWORD => {
            format!("the mail server refused the name or the password ({code})")
        }
        Some(code) => format!("the mail server answered {code}"),
        None if error.is_client() => {
            "the mail server lacks STARTTLS or a way to sign in".to_owned()
        }
        None => return Failure::unreachable(&error),
    };
    if error.is_permanent() { Failure::permanent(message) } else { Failure::new(message) }
}
