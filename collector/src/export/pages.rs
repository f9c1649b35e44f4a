//! The Exports page.

use std::sync::Arc;

use askama::Template;
use axum::extract::State;

use super::{Exports, Status, status};
use crate::identity::Caller;
use crate::web::{self, Page, Shell, show};

#[derive(Template)]
#[template(path = "exports/list.html")]
struct ExportsPage {
    shell: Shell,
    exports: Vec<Status>,
}

pub(super) async fn list(exports: State<Arc<Exports>>, caller: Caller) -> Page {
    let shell = Shell::new(&caller, "/exports", "Exports");
    web::render(&ExportsPage { shell, exports: status::all(&exports).await? })
}
