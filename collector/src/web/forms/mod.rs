//! What holds for every posted form of a signed-in person, with no script and on any collector.
//!
//! Write a plain `<form method="post" action="/path">`, and a handler that takes [`Form`] and
//! returns its `WebError` with `?`. Then:
//!
//! - **It acts once.** Each form is given a hidden stamp as its page goes out. The same values
//!   under the same stamp get the first answer again, so a double click or a reload changes nothing
//!   and still shows a new secret. A form that changes nothing opts out with `data-repeatable`.
//! - **A refusal loses nothing.** The page that it was on comes back, with the cause and with what
//!   was typed. Passwords, files and controls with `data-secret` stay empty.
//! - **It can ask first.** A handler takes [`Consent`], and answers with a [`Question`] while that
//!   is missing.
//!
//! A request without a stamp, as a program sends it, acts at once and each time.

mod fields;
mod markup;
mod once;
mod question;
mod redraw;
mod stamp;
mod submission;
pub mod tables;

use axum::extract::Request;
use axum::http::request::Parts;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tracing::Instrument;

pub use fields::Form;
pub use question::{Consent, Question};
pub(super) use redraw::Pages;
pub(super) use stamp::stamp_forms;

use super::routes::adopt_rejection;
use super::{Credential, Site, WebError};
use crate::identity::Caller;
use once::Receipt;
use stamp::FormPage;
use submission::Submission;

/// Runs the handler of a posted form.
pub(super) async fn handle(
    site: &Site,
    caller: &Caller,
    credential: &Credential,
    request: Request,
    next: Next,
) -> Result<Response, WebError> {
    let (mut head, body) = request.into_parts();
    let (submission, body) = Submission::read(&head, body).await?;
    head.extensions.insert(submission.consent());
    let request = Request::from_parts(head.clone(), body);

    let response = match Receipt::of(site, credential, &submission) {
        None => next.run(request).await,
        // A second click breaks the first one's connection, which must not break off its work.
        Some(receipt) => {
            let work = tokio::spawn(receipt.run_once(request, next).in_current_span());
            work.await.map_err(WebError::internal)?.into_response()
        }
    };

    let is_from_a_page = submission.stamp.is_some() || matches!(credential, Credential::Cookie(_));
    let mut response = match response.extensions().get::<Question>() {
        Some(question) => question.draw(caller, &submission)?,
        None if is_from_a_page => with_form_again(&head, &submission, response).await,
        None => response,
    };
    if let Some(stamp) = submission.stamp {
        response.extensions_mut().insert(FormPage(stamp.page));
    }
    Ok(response)
}

async fn with_form_again(head: &Parts, submission: &Submission, response: Response) -> Response {
    let response = adopt_rejection(response).await;
    let Some(error) = response.extensions().get::<WebError>().cloned() else { return response };
    redraw::refused(head, submission, &error).await.unwrap_or(response)
}

/// Where a form led that ended its own sign-in, for the second click that arrives signed out.
pub(super) async fn earlier_redirect(
    site: &Site,
    credential: &Credential,
    request: Request,
) -> Option<Response> {
    let (head, body) = request.into_parts();
    let (submission, _) = Submission::read(&head, body).await.ok()?;
    let answer = Receipt::of(site, credential, &submission)?.earlier_answer().await.ok()??;
    answer.status().is_redirection().then_some(answer)
}
