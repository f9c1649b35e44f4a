//! The page on which an action says whom it reaches and what lives on, before it acts.
//!
//! ```text
//! async fn remove(consent: Consent, …) -> Result<Response, WebError> {
//!     let account = find(…).await?;
//!     if consent == Consent::Missing {
//!         let question = Question::new(format!("Remove {}?", account.name), "Remove the account")
//!             .effect("It is signed out everywhere.")
//!             .lives_on("Its sessions stay.");
//!         return Ok(question.into_response());
//!     }
//!     …
//! }
//! ```
//!
//! The page carries the form's fields, so a form with a password or a file cannot ask.

use askama::Template;
use axum::Extension;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};

use super::submission::Submission;
use crate::identity::Caller;
use crate::web::{Shell, WebError, render, show};

pub(super) const CONFIRMED: &str = "_confirmed";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Consent {
    /// A person has answered the question, or a program sent the request.
    Given,
    Missing,
}

impl<S: Sync> FromRequestParts<S> for Consent {
    type Rejection = WebError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, WebError> {
        parts.extensions.get().copied().ok_or_else(|| WebError::internal("only a form can ask"))
    }
}

/// Its texts are whole sentences, and may hold names from outside.
#[derive(Clone)]
pub struct Question {
    title: String,
    button: &'static str,
    effects: Vec<String>,
    survivors: Vec<String>,
}

impl Question {
    pub fn new(title: impl Into<String>, button: &'static str) -> Self {
        Self { title: title.into(), button, effects: Vec::new(), survivors: Vec::new() }
    }

    pub fn effect(mut self, sentence: impl Into<String>) -> Self {
        self.effects.push(sentence.into());
        self
    }

    /// Something that one might expect the action to end, and that it does not.
    pub fn lives_on(mut self, sentence: impl Into<String>) -> Self {
        self.survivors.push(sentence.into());
        self
    }

    pub(super) fn draw(
        &self,
        caller: &Caller,
        submission: &Submission,
    ) -> Result<Response, WebError> {
        let page = QuestionPage {
            shell: Shell::new(caller, "", &self.title),
            question: self,
            submission,
            back: submission.stamp.as_ref().map_or("/", |stamp| &stamp.page),
        };
        Ok(render(&page)?.into_response())
    }
}

impl IntoResponse for Question {
    fn into_response(self) -> Response {
        Extension(self).into_response()
    }
}

#[derive(Template)]
#[template(path = "forms/question.html")]
struct QuestionPage<'a> {
    shell: Shell,
    question: &'a Question,
    submission: &'a Submission,
    back: &'a str,
}
