//! What every route and page needs, and no feature. Pages are drawn on the server, and their links
//! and forms work without script.
//!
//! # Writing a page
//!
//! ```text
//! use crate::web::{self, Page, Shell, show};
//!
//! #[derive(Template)]
//! #[template(path = "devices/list.html")]
//! struct DevicesPage { shell: Shell, devices: Vec<Device>, next: Option<String> }
//!
//! async fn list(caller: Caller) -> Page {
//!     web::render(&DevicesPage { shell: Shell::new(&caller, "/devices", "Devices"), … })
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
//! security policy allows no inline script and no `style` attribute. [`forms`] says what a posted
//! form gets by itself.

mod address;
pub mod assets;
pub mod audit;
pub mod chart;
pub mod cookies;
mod credentials;
mod cross_site;
mod error;
mod error_page;
pub mod forms;
mod guard;
mod link;
pub mod list;
pub mod openapi;
mod parameters;
mod routes;
mod shell;
pub mod show;
mod site;

use askama::Template;
use axum::response::Html;

pub use address::{Address, Network};
pub use assets::url as asset_url;
pub use credentials::{Credential, bearer, signed_in};
pub use error::WebError;
pub use forms::{Consent, Form, Question};
pub use link::{Choice, Link};
pub use parameters::Parameters;
pub use routes::{Access, Route, Routes, finish};
pub use shell::Shell;
pub use site::{Shared, Site, is_on_loopback};

pub type Page = Result<Html<String>, WebError>;

pub fn render(page: &impl Template) -> Page {
    Ok(Html(page.render()?))
}
