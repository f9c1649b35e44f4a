//! The Devices pages.

use askama::Template;
use axum::extract::{Path, Query, State as Shared};
use axum::response::Redirect;
use serde::Deserialize;

use super::devices::{Device, Problem, State, hooks_run};
use crate::identity::Caller;
use crate::identity::owners::Basis;
use crate::web::Site;
use crate::web::{self, Link, Page, Shell, WebError, show};

const PATH: &str = "/devices";
const PAGE: usize = 100;
/// Finished CI jobs would bury the rest.
const DEFAULT_QUERY: &str = "-state:expired";

#[derive(Template)]
#[template(path = "fleet/list.html")]
struct ListPage {
    shell: Shell,
    q: String,
    mistake: Option<String>,
    in_service: Vec<Device>,
    devices: Vec<Device>,
    next: Option<String>,
}

impl ListPage {
    fn in_state(&self, state: State) -> i64 {
        self.in_service.iter().filter(|device| device.state() == state).count() as i64
    }

    fn unowned(&self) -> i64 {
        self.in_service.iter().filter(|device| device.owner().is_none()).count() as i64
    }

    fn with(&self, problem: Problem) -> i64 {
        self.in_service.iter().filter(|device| device.has(problem)).count() as i64
    }
}

/// The devices in service that have this problem.
pub fn problem_link(problem: Problem) -> Link {
    Link::to(PATH).with("q", format!("problem:{problem} -state:expired -state:revoked"))
}

#[derive(Template)]
#[template(path = "fleet/device.html")]
struct DevicePage {
    shell: Shell,
    device: Device,
}

impl DevicePage {
    fn why(&self) -> &'static str {
        match self.device.basis {
            Basis::Name => "its account’s name is only a suggestion",
            Basis::Disowned => "an admin disowned it",
            Basis::Token => "by a token tied to them",
            Basis::Managed => "by a managed token",
            Basis::Claim => "by their own claim",
            Basis::Admin => "by an admin’s word",
            Basis::FirstStart => "as the collector’s first machine",
        }
    }
}

#[derive(Deserialize)]
pub(super) struct Parameters {
    q: Option<String>,
    cursor: Option<i64>,
}

pub(super) async fn list(
    Shared(site): Shared<Site>,
    caller: Caller,
    Query(parameters): Query<Parameters>,
) -> Page {
    web::render(&load(&site, &caller, parameters).await?)
}

async fn load(site: &Site, caller: &Caller, parameters: Parameters) -> Result<ListPage, WebError> {
    let Parameters { q, cursor } = parameters;
    let q = q.unwrap_or_else(|| DEFAULT_QUERY.to_owned());
    let mut db = super::snapshot(site).await?;
    let ((devices, next), mistake) = match q.parse() {
        Ok(query) => (Device::find(&mut db, caller.scope(), &query, cursor, PAGE).await?, None),
        Err(WebError { message, .. }) => (Default::default(), Some(message)),
    };
    // An empty filter would be left out of the link, and read as the default.
    let here = Link::to(PATH).with("q", if q.is_empty() { "*" } else { &q });
    Ok(ListPage {
        shell: Shell::new(caller, PATH, "Devices"),
        in_service: Device::in_service(&mut db, caller.scope()).await?,
        next: next.map(|id| here.with("cursor", id).to_string()),
        q,
        mistake,
        devices,
    })
}

pub(super) async fn one(Shared(site): Shared<Site>, caller: Caller, Path(id): Path<i64>) -> Page {
    let device = Device::with_id(&mut super::snapshot(&site).await?, caller.scope(), id).await?;
    web::render(&DevicePage { shell: Shell::new(&caller, PATH, &device.host), device })
}

pub(super) async fn revoke(
    Shared(site): Shared<Site>,
    caller: Caller,
    Path(id): Path<i64>,
) -> Result<Redirect, WebError> {
    let device = Device::with_id(&mut super::snapshot(&site).await?, caller.scope(), id).await?;
    device.revoke(&site.store, &caller.name).await?;
    Ok(Redirect::to(&format!("{PATH}/{id}")))
}
