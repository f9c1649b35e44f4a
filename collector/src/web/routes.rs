//! The table of routes. A route cannot be added without saying who may use it.

use axum::Router;
use axum::extract::{MatchedPath, Request, State};
use axum::handler::Handler;
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, Uri, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{self, MethodRouter};
use tracing::Instrument;

use super::forms::{self, Pages};
use super::guard::{Guarded, guard};
use super::openapi::Operation;
use super::{Site, WebError, bearer, error_page};
use crate::identity::{Caller, Role};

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

/// Who may use a route.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Public,
    Roles(&'static [Role]),
}

impl Access {
    /// The handler must keep to the caller's [`Scope`].
    pub const READ: Self = Self::Roles(Role::PEOPLE);
    pub const AUDIT: Self = Self::Roles(&[Role::Auditor, Role::Analyst, Role::Admin]);
    pub const TRIAGE: Self = Self::Roles(Role::TRIAGERS);
    pub const ADMIN: Self = Self::Roles(&[Role::Admin]);
}

pub struct Route<S> {
    pub method: Method,
    pub path: &'static str,
    pub access: Access,
    /// Every route of the API has one.
    pub operation: Option<Operation>,
    handler: Box<dyn FnOnce(&S) -> MethodRouter + Send>,
}

/// `S` is the state that the handlers take.
pub struct Routes<S = Site>(pub Vec<Route<S>>);

impl<S> Default for Routes<S> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<S: Clone + Send + Sync + 'static> Routes<S> {
    pub fn get<T: 'static>(
        self,
        path: &'static str,
        access: Access,
        handler: impl Handler<T, S>,
    ) -> Self {
        self.with(Method::GET, path, access, routing::get(handler))
    }

    pub fn post<T: 'static>(
        self,
        path: &'static str,
        access: Access,
        handler: impl Handler<T, S>,
    ) -> Self {
        self.with(Method::POST, path, access, routing::post(handler))
    }

    fn with(
        mut self,
        method: Method,
        path: &'static str,
        access: Access,
        handler: MethodRouter<S>,
    ) -> Self {
        let handler = Box::new(|state: &S| handler.with_state(state.clone()));
        self.0.push(Route { method, path, access, operation: None, handler });
        self
    }

    /// Says what the route that was added last does.
    pub fn described(mut self, operation: Operation) -> Self {
        self.0.last_mut().expect("a route comes before its description").operation =
            Some(operation);
        self
    }

    /// Adds routes whose handlers take only a part of this state.
    pub fn merge<Part: 'static>(mut self, other: Routes<Part>, part: fn(&S) -> &Part) -> Self {
        for Route { method, path, access, operation, handler } in other.0 {
            let handler = Box::new(move |state: &S| handler(part(state)));
            self.0.push(Route { method, path, access, operation, handler });
        }
        self
    }

    /// Each route behind its guard. [`finish`] goes around the whole.
    pub fn into_router(self, state: &S, site: &Site) -> Router {
        let mut router = Router::new();
        for Route { path, access, operation, handler, .. } in self.0 {
            let guarded = Guarded::new(site, path, access, operation.as_ref());
            let guard = middleware::from_fn_with_state(guarded, guard);
            router = router.route(path, handler(state).route_layer(guard));
        }

        let wrong_method =
            WebError::new(StatusCode::METHOD_NOT_ALLOWED, "wrong method for this route");
        router
            .fallback(async || WebError::not_found())
            .method_not_allowed_fallback(async move || wrong_method)
    }
}

/// Adds what every answer has, whichever route gave it.
pub fn finish(router: Router, site: &Site) -> Router {
    let state = (site.clone(), Pages(router.clone()));
    let dressed = router.layer(middleware::from_fn_with_state(state, dress));
    dressed.layer(middleware::from_fn(trace))
}

/// Draws a page's error as a page, and adds the headers that every answer has unless it sets them.
async fn dress(
    State((site, pages)): State<(Site, Pages)>,
    mut request: Request,
    next: Next,
) -> Response {
    let uri = request.uri().clone();
    if is_form(request.method(), &uri) {
        request.extensions_mut().insert(pages);
    }

    // Signing in leads back here, which makes no sense for a form's address.
    let back = if request.method().is_safe() { uri.clone() } else { Uri::default() };
    let has_token = bearer(request.headers()).is_some();
    let mut response = adopt_rejection(next.run(request).await).await;
    let wrong_token = has_token && response.status() == StatusCode::UNAUTHORIZED;
    if is_page(&uri)
        && !wrong_token
        && let Some(error) = response.extensions_mut().remove::<WebError>()
    {
        response = error_page::draw(&back, response.extensions().get::<Caller>(), &error);
    }

    let address = uri.path_and_query().map_or("/", |address| address.as_str());
    let mut response = forms::stamp_forms(response, address).await;
    let headers = response.headers_mut();
    for (name, value) in SECURITY_HEADERS {
        headers.entry(name).or_insert(HeaderValue::from_static(value));
    }
    if site.is_https() {
        headers.insert(
            header::STRICT_TRANSPORT_SECURITY,
            HeaderValue::from_static("max-age=31536000"),
        );
    }
    response
}

/// Axum refuses a bad path or query in plain text. This makes that an error like any other.
pub(super) async fn adopt_rejection(response: Response) -> Response {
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

pub(super) fn is_form(method: &Method, uri: &Uri) -> bool {
    method == Method::POST && is_page(uri)
}

fn is_page(uri: &Uri) -> bool {
    !["/api/", "/v1/", "/metrics", "/readyz"].iter().any(|lead| uri.path().starts_with(lead))
}
