//! What can our agents reach, and what has changed?

use askama::Template;
use axum::extract::State;
use axum::response::Response;

use super::items_with;
use crate::identity::Caller;
use crate::inventory::changes::{self, InventoryChange, short};
use crate::inventory::files::{self, InventoryFile};
use crate::inventory::items::{self, Configured};
use crate::inventory::summary::{NEW_FOR_DAYS, Summary};
use crate::query::filter::{Filter, quote};
use crate::query::{self, Search};
use crate::web::list::{ListPage, Listing};
use crate::web::{Link, Parameters, Shell, Site, WebError, show};

const PATH: &str = "/inventory";
const LATEST_CHANGES: usize = 6;

static ITEMS: ListPage = ListPage {
    path: PATH,
    noun: "item",
    example: "kind:mcp-server trait:remote   trait:bypass   scope:project   github",
    facets: items::FACETS,
    ..ListPage::USUAL
};

static CHANGES: ListPage = ListPage {
    path: "/inventory/changes",
    noun: "change",
    example: "change:added kind:mcp-server   trait:guard change:removed   user:ana",
    facets: changes::FACETS,
    ..ListPage::USUAL
};

static FILES: ListPage = ListPage {
    path: "/inventory/files",
    noun: "file",
    example: "-state:read   scope:managed   host:build*",
    facets: files::FACETS,
    ..ListPage::USUAL
};

#[derive(Template)]
#[template(path = "inventory/items.html")]
struct ItemsPage {
    shell: Shell,
    listing: Listing,
    items: Vec<Configured>,
    /// These two make way for the answer to a search.
    summary: Option<Summary>,
    latest: Vec<InventoryChange>,
}

#[derive(Template)]
#[template(path = "inventory/changes.html")]
struct ChangesPage {
    shell: Shell,
    listing: Listing,
    items: Vec<InventoryChange>,
}

#[derive(Template)]
#[template(path = "inventory/files.html")]
struct FilesPage {
    shell: Shell,
    listing: Listing,
    items: Vec<InventoryFile>,
}

pub(super) async fn items(
    State(site): State<Site>,
    caller: Caller,
    parameters: Parameters,
) -> Result<Response, WebError> {
    let (listing, items) = Listing::load(&site, &caller, &ITEMS, parameters).await?;

    let (mut summary, mut latest) = (None, Vec::new());
    if listing.text.is_empty() && listing.newer.is_none() {
        let mut db = site.store.snapshot(Some(query::TIME_LIMIT)).await?;
        let search =
            Search { limit: LATEST_CHANGES, ..Search::new(Filter::default(), caller.scope()) };
        latest = search.page_in(&mut db).await?.items;
        summary = Some(Summary::load(&mut db, caller.scope()).await?);
    }

    let page = ItemsPage {
        shell: Shell::new(&caller, PATH, "Inventory"),
        listing,
        items,
        summary,
        latest,
    };
    page.listing.answer(&page)
}

pub(super) async fn changes(
    State(site): State<Site>,
    caller: Caller,
    parameters: Parameters,
) -> Result<Response, WebError> {
    let (listing, items) = Listing::load(&site, &caller, &CHANGES, parameters).await?;
    let page = ChangesPage { shell: Shell::new(&caller, PATH, "Changes"), listing, items };
    page.listing.answer(&page)
}

pub(super) async fn files(
    State(site): State<Site>,
    caller: Caller,
    parameters: Parameters,
) -> Result<Response, WebError> {
    let (listing, items) = Listing::load(&site, &caller, &FILES, parameters).await?;
    let page = FilesPage { shell: Shell::new(&caller, PATH, "Files"), listing, items };
    page.listing.answer(&page)
}

fn changes_of(item: &Configured) -> Link {
    let terms = format!("device:{} name:{}", item.holder.device_id, quote(&item.name));
    Link::to(CHANGES.path).with("q", terms)
}
