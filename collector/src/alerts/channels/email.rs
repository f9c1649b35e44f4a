//! Plain-text mail over SMTP.

use lettre::message::header::{ContentType, HeaderName, HeaderValue};
use lettre::{AsyncSmtpTransport, AsyncTransport, Tokio1Executor};

use super::{Channel, Failure, Retry, network_failure};
use crate::alerts::message::Message;

pub(super) async fn send(
    channel: &Channel,
    message: &Message,
    to: Option<&str>,
) -> Result<(), Failure> {
    let mail = compose(channel, message, to);
    let mail = mail.ok_or_else(|| Failure::new("the mail has no recipient", Retry::Never))?;
    let mut url = channel.url.clone();
    let says_how = url.query_pairs().any(|(key, _)| key == "tls");
    if url.password().is_some() && !says_how {
        // A password crosses the network in the clear only if the URL asks for that.
        url.query_pairs_mut().append_pair("tls", "required");
    }
    let transport =
        AsyncSmtpTransport::<Tokio1Executor>::from_url(url.as_str()).map_err(failure)?;
    transport.build::<Tokio1Executor>().send(mail).await.map(drop).map_err(failure)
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
    let body = format!("{}\n\n{}\n\n{}\n", message.title, message.text, message.url);
    recipients.fold(mail, |mail, to| mail.to(to)).body(body).ok()
}

/// Only the reply's code is kept, since its text repeats addresses.
fn failure(error: lettre::transport::smtp::Error) -> Failure {
    let retry = if error.is_permanent() { Retry::Never } else { Retry::BackOff };
    match error.status() {
        Some(code) => Failure::new(format!("the mail server answered {code}"), retry),
        None if error.is_client() => {
            Failure::new("the mail server lacks STARTTLS or a way to sign in", retry)
        }
        None => network_failure(&error),
    }
}
