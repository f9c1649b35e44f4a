//! The Devices pages.

use std::ops::Range;

use askama::Template;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Redirect, Response};

use super::questions;
use crate::base::ids::DeviceId;
use crate::fleet::devices::{Device, Problem};
use crate::fleet::gaps;
use crate::identity::Caller;
use crate::identity::owners::Basis;
use crate::query;
use crate::store::Db;
use crate::views::device_health::{self, CURRENT_SHIM, Census};
use crate::web::list::{ListPage, Listing};
use crate::web::{self, Consent, Link, Page, Parameters, Question, Shell, Site, WebError, show};

const PATH: &str = "/devices";

static DEVICES: ListPage = ListPage {
    path: PATH,
    noun: "device",
    // Finished CI jobs would bury the rest.
    at_first: "-state:expired,retired,replaced",
    example: "user:ana   host:build*   agent:codex hooks:disabled   problem:gaps",
    page_rows: 100,
    ..ListPage::USUAL
};

#[derive(Template)]
#[template(path = "fleet/list.html")]
struct DevicesPage {
    shell: Shell,
    listing: Listing,
    items: Vec<Device>,
    census: Census,
}

/// The devices in service that have this problem.
pub fn problem_link(problem: Problem) -> Link {
    Link::to(PATH).with("q", format!("problem:{problem} -state:expired,retired,replaced,revoked"))
}

#[derive(Template)]
#[template(path = "fleet/device.html")]
struct DevicePage {
    shell: Shell,
    device: Device,
    missing_numbers: Vec<Range<i64>>,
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

pub(super) async fn list(
    State(site): State<Site>,
    caller: Caller,
    parameters: Parameters,
) -> Result<Response, WebError> {
    let counting = async { Census::take(&mut super::snapshot(&site).await?, caller.scope()).await };
    let (listed, census) =
        tokio::join!(Listing::load(&site, &caller, &DEVICES, parameters), counting);
    let ((listing, items), census) = (listed?, census?);

    let page = DevicesPage { shell: Shell::new(&caller, PATH, "Devices"), listing, items, census };
    page.listing.answer(&page)
}

async fn find(db: &mut Db, caller: &Caller, id: DeviceId) -> Result<Device, WebError> {
    query::by_id(db, caller.scope(), id.0).await?.ok_or_else(WebError::not_found)
}

pub(super) async fn one(
    State(site): State<Site>,
    caller: Caller,
    Path(id): Path<DeviceId>,
) -> Page {
    let mut db = super::snapshot(&site).await?;
    let device = find(&mut db, &caller, id).await?;
    let missing_numbers = device_health::missing_numbers(&mut db, id, device.missing).await?;
    let shell = Shell::new(&caller, PATH, &device.host);
    web::render(&DevicePage { shell, device, missing_numbers })
}

pub(super) async fn revoke(
    State(site): State<Site>,
    caller: Caller,
    consent: Consent,
    Path(id): Path<DeviceId>,
) -> Result<Response, WebError> {
    let device = find(&mut super::snapshot(&site).await?, &caller, id).await?;
    if consent == Consent::Missing {
        let question = questions::revoke(&mut site.store.read().await?, id, &device.host).await?;
        return Ok(question.into_response());
    }

    device.revoke(&site.store, &caller.name).await?;
    Ok(Redirect::to(&format!("{PATH}/{id}")).into_response())
}

pub(super) async fn acknowledge(
    State(site): State<Site>,
    caller: Caller,
    Path(id): Path<DeviceId>,
) -> Result<Redirect, WebError> {
    find(&mut super::snapshot(&site).await?, &caller, id).await?;
    gaps::acknowledge(&site.store, Some(id), &caller.name).await?;
    Ok(Redirect::to(&format!("{PATH}/{id}")))
}

pub(super) async fn acknowledge_all(
    State(site): State<Site>,
    caller: Caller,
    consent: Consent,
) -> Result<Response, WebError> {
    if consent == Consent::Missing {
        let open = gaps::open(&mut super::snapshot(&site).await?, caller.scope()).await?;
        let title = format!("Acknowledge the gaps of {}?", show::counted(open.len(), "device"));
        let question = Question::new(title, "Acknowledge them")
            .effect("They leave the Overview, until a device loses more.")
            .lives_on("Each device still shows what it has lost.");
        return Ok(question.into_response());
    }

    gaps::acknowledge(&site.store, None, &caller.name).await?;
    Ok(Redirect::to(PATH).into_response())
}
