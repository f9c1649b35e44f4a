//! The stylesheet, script and icon, which are part of the binary.

use std::sync::LazyLock;

use axum::extract::{Path, RawQuery};
use axum::http::header;
use axum::response::IntoResponse;
use sha2::{Digest, Sha256};

use super::WebError;

const STYLES: &str = concat!(
    include_str!("../../assets/styles/theme.css"),
    include_str!("../../assets/styles/shell.css"),
    include_str!("../../assets/styles/parts.css"),
    include_str!("../../assets/styles/forms.css"),
    include_str!("../../assets/styles/charts.css"),
    include_str!("../../assets/styles/inventory.css"),
    include_str!("../../assets/styles/story.css"),
    include_str!("../../assets/styles/activity.css"),
    include_str!("../../assets/styles/alerts.css"),
    include_str!("../../assets/styles/prompts.css"),
    include_str!("../../assets/styles/fleet.css"),
);

const SCRIPT: &str = "text/javascript; charset=utf-8";

/// Name, media type and content.
const ASSETS: &[(&str, &str, &str)] = &[
    ("app.css", "text/css; charset=utf-8", STYLES),
    ("app.js", SCRIPT, include_str!("../../assets/app.js")),
    ("notifications.js", SCRIPT, include_str!("../../assets/notifications.js")),
    ("ticker.js", SCRIPT, include_str!("../../assets/ticker.js")),
    ("story.js", SCRIPT, include_str!("../../assets/story.js")),
    ("icon.svg", "image/svg+xml", include_str!("../../assets/icon.svg")),
];

static VERSION: LazyLock<String> = LazyLock::new(|| {
    let digest = ASSETS.iter().fold(Sha256::new(), |all, (.., body)| all.chain_update(body));
    hex::encode(&digest.finalize()[..6])
});

/// An address that changes with the content, so that browsers may keep it for good.
pub fn url(name: &str) -> String {
    format!("/assets/{name}?{}", *VERSION)
}

pub async fn serve(
    Path(name): Path<String>,
    RawQuery(version): RawQuery,
) -> Result<impl IntoResponse, WebError> {
    let asset = ASSETS.iter().find(|(known, ..)| *known == name);
    let (_, media_type, body) = asset.ok_or_else(WebError::not_found)?;
    // During an upgrade, a page from a new collector may ask an old one for its assets.
    let current = version.as_ref() == Some(&*VERSION);
    let keep = if current { "public, max-age=31536000, immutable" } else { "no-cache" };
    Ok(([(header::CONTENT_TYPE, *media_type), (header::CACHE_CONTROL, keep)], *body))
}
