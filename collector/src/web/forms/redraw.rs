//! Shows a refused form again. Its page is asked for as the browser would ask, and the values and
//! the cause are put into it. So no handler and no template needs to know of refusals.

use std::net::SocketAddr;

use axum::Router;
use axum::body::Body;
use axum::extract::{ConnectInfo, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{Html, IntoResponse, Response};
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;

use super::markup::{self, Edit, Tag};
use super::stamp::FormPage;
use super::submission::Submission;
use crate::web::{WebError, show};

/// All routes, each behind its guard.
#[derive(Clone)]
pub(in crate::web) struct Pages(pub Router);

/// Nothing, if the page cannot be had.
pub(super) async fn refused(
    head: &Parts,
    submission: &Submission,
    error: &WebError,
) -> Option<Response> {
    if error.status == StatusCode::UNAUTHORIZED {
        return None;
    }

    for page in pages_to_try(submission) {
        if let Some(html) = fetch(head, page).await {
            let html = Html(filled(&html, submission, &error.message));
            let mut response = (error.status, html).into_response();
            response.extensions_mut().insert(FormPage(page.to_owned()));
            return Some(response);
        }
    }
    None
}

/// Without a stamp, the form is taken to be on the nearest page above its action.
fn pages_to_try(submission: &Submission) -> Vec<&str> {
    if let Some(stamp) = &submission.stamp {
        return vec![stamp.page.as_str()];
    }
    let above = std::iter::successors(Some(path_of(&submission.action)), |path| {
        Some(path.rsplit_once('/')?.0).filter(|parent| !parent.is_empty())
    });
    above.collect()
}

async fn fetch(head: &Parts, page: &str) -> Option<String> {
    let mut request = Request::get(page).body(Body::empty()).ok()?;
    *request.headers_mut() = head.headers.clone();
    request.extensions_mut().insert(*head.extensions.get::<ConnectInfo<SocketAddr>>()?);

    let Pages(router) = head.extensions.get::<Pages>()?.clone();
    let answering = TowerToHyperService::new(router).call(request);
    let Ok(response) = answering.await;

    if !markup::is_page(&response) {
        return None;
    }
    markup::read(response.into_body()).await.ok()
}

fn path_of(address: &str) -> &str {
    address.split(['?', '#']).next().unwrap_or_default()
}

struct FormOnPage<'a> {
    tag: Tag<'a>,
    inside: Vec<Tag<'a>>,
    /// The `details` and table cells that it stands in.
    around: Vec<Tag<'a>>,
}

fn filled(html: &str, submission: &Submission, cause: &str) -> String {
    let form = forms(html).into_iter().find(|form| form.has_sent(submission));
    let mut edits = form.as_ref().map(|form| form.refill(html, submission)).unwrap_or_default();

    // The focus makes the browser scroll there, and a screen reader say it.
    let notice = format!(
        r#"<div class="notice bad refusal" role="alert" tabindex="-1" autofocus><p class="sentence">{}</p></div>"#,
        show::text(cause)
    );
    let place = match form.filter(FormOnPage::has_room_for_cause) {
        Some(form) => form.tag.end,
        None => below_heading(html),
    };
    edits.push((place..place, notice));
    markup::edited(html, edits)
}

fn forms(html: &str) -> Vec<FormOnPage<'_>> {
    let (mut forms, mut around, mut tags) = (Vec::new(), Vec::new(), Tag::all(html));
    while let Some(tag) = tags.next() {
        match tag.name {
            "details" | "td" => around.push(tag),
            "/details" | "/td" => drop(around.pop()),
            "form" if tag.get("method") == Some("post") => {
                let inside = tags.by_ref().take_while(|inner| inner.name != "/form").collect();
                forms.push(FormOnPage { tag, inside, around: around.clone() });
            }
            _ => {}
        }
    }
    forms
}

fn below_heading(html: &str) -> usize {
    let mut depth = 0;
    for tag in Tag::all(html).skip_while(|tag| tag.get("class") != Some("page-head")) {
        match tag.name {
            "div" => depth += 1,
            "/div" if depth == 1 => return tag.end,
            "/div" => depth -= 1,
            _ => {}
        }
    }
    html.find("</main>").unwrap_or(html.len())
}

impl FormOnPage<'_> {
    /// Forms that share an action differ in their hidden values, or in the names of their controls.
    fn has_sent(&self, submission: &Submission) -> bool {
        let other_actions = self.inside.iter().filter_map(|tag| tag.get("formaction"));
        let mut actions = self.tag.get("action").into_iter().chain(other_actions);
        let mut hidden = self.inside.iter().filter(|tag| tag.get("type") == Some("hidden"));
        let is_control = |name: &str| self.inside.iter().any(|tag| tag.get("name") == Some(name));

        actions.any(|action| path_of(action) == path_of(&submission.action))
            && hidden.all(|tag| was_sent(submission, tag, tag.get("value").unwrap_or_default()))
            && submission.fields.iter().all(|(name, _)| is_control(name))
    }

    fn has_room_for_cause(&self) -> bool {
        let is_typed_into = |tag: &Tag<'_>| match tag.name {
            "input" => tag.get("type") != Some("hidden"),
            name => matches!(name, "select" | "textarea"),
        };
        self.inside.iter().any(is_typed_into) && self.around.iter().all(|tag| tag.name != "td")
    }

    fn refill(&self, html: &str, submission: &Submission) -> Vec<Edit> {
        let folded = self.around.iter().filter(|tag| tag.name == "details");
        let mut edits = Vec::from_iter(folded.map(|details| details.set("open", Some(""))));

        let mut select = None;
        for tag in self.inside.iter().filter(|tag| !tag.has("data-secret")) {
            let name = tag.get("name").unwrap_or_default();
            let typed = submission.values(name).next().map(markup::escape);

            match (tag.name, tag.get("type").unwrap_or("text"), typed) {
                ("input", "hidden" | "password" | "file" | "submit", _) => {}
                ("input", "checkbox" | "radio", _) => {
                    let is_checked = was_sent(submission, tag, tag.get("value").unwrap_or("on"));
                    edits.push(tag.set("checked", is_checked.then_some("")));
                }
                ("input", _, Some(typed)) => edits.push(tag.set("value", Some(&typed))),
                // A browser drops a line break that follows the tag.
                ("textarea", _, Some(typed)) => {
                    edits.push((tag.text_after(html), format!("\n{typed}")));
                }
                ("select", _, typed) => select = typed.map(|_| tag),
                ("option", ..) => {
                    let value = tag.get("value").unwrap_or(html[tag.text_after(html)].trim());
                    let is_chosen = select.map(|select| was_sent(submission, select, value));
                    edits.extend(is_chosen.map(|chosen| tag.set("selected", chosen.then_some(""))));
                }
                _ => {}
            }
        }
        edits
    }
}

fn was_sent(submission: &Submission, control: &Tag<'_>, escaped: &str) -> bool {
    let name = control.get("name").unwrap_or_default();
    submission.values(name).any(|value| markup::escape(value) == escaped)
}
