//! The dashboard: pages drawn on the server, whose links and forms work without script.
//!
//! # Writing a page
//!
//! ```text
//! use crate::pages::{self, Page, Shell, show};
//!
//! #[derive(Template)]
//! #[template(path = "devices/list.html")]
//! struct DevicesPage { shell: Shell, devices: Vec<Device>, next: Option<String> }
//!
//! async fn list(caller: Caller) -> Page {
//!     pages::render(&DevicesPage { shell: Shell::new(&caller, "/devices", "Devices"), … })
//! }
//! ```
//!
//! ```text
//! {% extends "base.html" %}                      or "bare.html", which needs no `shell`
//! {% import "macros.html" as ui %}
//! {% block lead %}One line under the heading.{% endblock %}
//! {% block actions %}<a class="button" href="…">Download</a>{% endblock %}
//! {% block content %}
//!   {% call ui::card("Enrolled") %}
//!     {% call ui::table("Devices") %}
//!       <thead><tr><th>Host</th><th class="number">Backlog</th></tr></thead>
//!       <tbody><tr><td>{{ show::line(it.host) }}</td> …</tbody>
//!     {% endcall %}
//!     {{ ui::pager(next) }}
//!   {% endcall %}
//! {% endblock %}
//! ```
//!
//! Whatever an agent sent goes through [`show::line`], [`show::text`] or [`show::block`].
//! `templates/macros.html` has the macros, and `assets/styles/parts.css` the classes. The content
//! security policy allows no inline script and no `style` attribute.

mod assets;
mod blocks;
mod calls;
mod chart;
mod error;
mod findings;
mod hooks;
mod link;
mod listing;
mod not_analysed;
mod overview;
mod period;
mod sessions;
mod shell;
pub mod show;
mod totals;

use askama::Template;
use axum::response::Html;

pub use assets::url as asset_url;
pub use error::{error, refusal};
pub use link::Link;
pub use shell::Shell;

use crate::auth::Access;
use crate::server::{Routes, WebError};

pub type Page = Result<Html<String>, WebError>;

pub fn render(page: &impl Template) -> Page {
    Ok(Html(page.render()?))
}

pub fn routes() -> Routes {
    Routes::default()
        .get("/assets/{name}", Access::Public, assets::serve)
        .get("/", Access::READ, overview::page)
        .get("/calls", Access::READ, calls::list)
        .get("/calls/{id}", Access::READ, calls::detail)
        .get("/blocks", Access::READ, blocks::of_calls)
        .get("/blocks/turns", Access::READ, blocks::of_turns)
        .get("/sessions", Access::READ, sessions::list)
        .get("/sessions/{id}", Access::READ, sessions::detail)
        .get("/hooks", Access::READ, hooks::list)
        .get("/hooks/detail", Access::READ, hooks::detail)
        .get("/hooks/runs", Access::READ, hooks::runs)
}
