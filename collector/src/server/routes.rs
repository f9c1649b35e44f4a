//! The table of routes. A route cannot be added without saying who may use it.

use axum::Router;
use axum::extract::{MatchedPath, Request, State};
use axum::handler::Handler;
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, Uri, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{self, MethodRouter};
use tracing::Instrument;

use super::WebError;
use super::guard::guard;
use crate::app::App;
use crate::auth::{self, Access, Caller};
use crate::{ingest, pages};

const SECURITY_HEADERS: [(HeaderName, &str); 5] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
         connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::X_FRAME_OPTIONS, "DENY"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

pub struct Route {
    pub method: Method,
    pub path: &'static str,
    pub access: Access,
    handler: MethodRouter<App>,
}

#[derive(Default)]
pub struct Routes(pub Vec<Route>);

impl Routes {
    pub fn get<H: Handler<T, App>, T: 'static>(
        self,
        path: &'static str,
        access: Access,
        handler: H,
    ) -> Self {
        self.with(Route { method: Method::GET, path, access, handler: routing::get(handler) })
    }

    pub fn post<H: Handler<T, App>, T: 'static>(
        self,
        path: &'static str,
        access: Access,
        handler: H,
    ) -> Self {
        self.with(Route { method: Method::POST, path, access, handler: routing::post(handler) })
    }

    pub fn merge(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    fn with(mut self, route: Route) -> Self {
        self.0.push(route);
        self
    }

    pub(super) fn into_router(self, app: App) -> Router {
        let mut router = Router::new();
        for Route { path, access, handler, .. } in self.0 {
            let guard = middleware::from_fn_with_state((app.clone(), path, access), guard);
            router = router.route(path, handler.route_layer(guard));
        }
        let wrong_method =
            WebError::new(StatusCode::METHOD_NOT_ALLOWED, "wrong method for this route");
        router
            .fallback(async || WebError::not_found())
            .method_not_allowed_fallback(async move || wrong_method)
            .layer(middleware::from_fn(ingest::word_otlp_failures))
            .layer(middleware::from_fn_with_state(app.clone(), finish))
            .layer(middleware::from_fn(trace))
            .with_state(app)
    }
}

/// Draws a page's error as a page, and adds the headers that every answer has unless it sets them.
async fn finish(State(app): State<App>, request: Request, next: Next) -> Response {
    let uri = request.uri().clone();
    // Signing in leads back here, which makes no sense for a form's address.
    let back = if request.method().is_safe() { uri.clone() } else { Uri::default() };
    let has_token = auth::bearer(request.headers()).is_some();
    let mut response = adopt_rejection(next.run(request).await).await;
    let wrong_token = has_token && response.status() == StatusCode::UNAUTHORIZED;
    if !response.status().is_success() && ingest::stores(uri.path()) {
        app.metrics.count_refusal(response.status());
    }
    if is_page(&uri)
        && !wrong_token
        && let Some(error) = response.extensions_mut().remove::<WebError>()
    {
        response = pages::error(&app, &back, response.extensions().get::<Caller>(), &error);
    }
    let headers = response.headers_mut();
    for (name, value) in SECURITY_HEADERS {
        headers.entry(name).or_insert(HeaderValue::from_static(value));
    }
    if app.is_https() {
        headers.insert(
            header::STRICT_TRANSPORT_SECURITY,
            HeaderValue::from_static("max-age=31536000"),
        );
    }
    response
}

/// Axum refuses a bad path or query in plain text. This makes that an error like any other.
async fn adopt_rejection(response: Response) -> Response {
    const MAX_BYTES: usize = 64 << 10;
    let (status, kind) = (response.status(), response.headers().get(header::CONTENT_TYPE));
    if !status.is_client_error() || kind.is_none_or(|kind| kind != "text/plain; charset=utf-8") {
        return response;
    }
    let (head, body) = response.into_parts();
    let text = axum::body::to_bytes(body, MAX_BYTES).await.unwrap_or_default();
    let error = WebError::new(status, String::from_utf8_lossy(&text));
    (head.extensions, error).into_response()
}

/// The span names the route's pattern, since a path or a query may hold what somebody searched for.
async fn trace(request: Request, next: Next) -> Response {
    let span = tracing::info_span!(
        "request",
        method = %request.method(),
        route = request.extensions().get::<MatchedPath>().map(MatchedPath::as_str),
        status = tracing::field::Empty,
    );
    let response = next.run(request).instrument(span.clone()).await;
    span.record("status", response.status().as_u16());
    response
}

fn is_page(uri: &Uri) -> bool {
    !["/api/", "/v1/", "/metrics", "/readyz"].iter().any(|lead| uri.path().starts_with(lead))
}
