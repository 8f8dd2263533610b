//! [`Guard`]: who may read history and write labels. History holds every prompt.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{self, AsHeaderName};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use subtle::ConstantTimeEq;

use super::error::{ApiError, Result};
use super::page;
use super::secret::{kept_secret, secret};

const HEADERS: [(&str, &str); 5] = [
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];
/// For everything but a page, which has a policy of its own.
const NOTHING_RUNS: &str = "default-src 'none'; frame-ancestors 'none'";

/// Who may read history and write labels.
pub struct Guard {
    token: String,
    /// Stands for the token once, in a browser's command line, which the machine's other users can read.
    ticket: Mutex<Option<String>>,
    /// Whether other machines may reach the server.
    is_shared: bool,
    /// Browsers share cookies between the ports of a host, so the name holds the port.
    cookie: String,
}

impl Guard {
    /// The guard of a server that listens on `address`. On 127.0.0.1 its token is kept beside the history at
    /// `db`, so that open pages and scripts outlast a restart.
    pub fn new(address: SocketAddr, db: &Path) -> io::Result<Self> {
        let is_shared = address.ip() != Ipv4Addr::LOCALHOST;
        let token = if is_shared { secret() } else { kept_secret(&db.with_added_extension("token")) }?;
        let cookie = format!("evalstand-{}=", address.port());
        Ok(Self { token, ticket: Mutex::default(), is_shared, cookie })
    }

    /// What every request must carry.
    pub fn token(&self) -> &str {
        &self.token
    }

    /// The token, if it is of use on other machines.
    pub fn shared_token(&self) -> Option<&str> {
        self.is_shared.then_some(&self.token)
    }

    /// What one link may carry in place of the token.
    pub fn ticket(&self) -> io::Result<String> {
        Ok(self.ticket.lock().insert(secret()?).clone())
    }

    fn has_token_in_link(&self, request: &Request) -> bool {
        let pairs = request.uri().query().unwrap_or_default().split('&');
        pairs.filter_map(|pair| pair.strip_prefix("token=")).any(|given| {
            is_same(&self.token, given) || self.ticket.lock().take_if(|it| is_same(it, given)).is_some()
        })
    }

    fn admit(&self, request: &Request, has_token_in_link: bool) -> Result<()> {
        let forbidden = |message: &str| Err(ApiError(StatusCode::FORBIDDEN, message.into()));
        let host = text_of(request, header::HOST).unwrap_or_default();
        if !self.is_shared && !is_local(host) {
            return forbidden(
                "this server answers only to 127.0.0.1 and localhost; share it with `evalstand serve --host`",
            );
        }
        let cookies = text_of(request, header::COOKIE).unwrap_or_default().split(';');
        let cookies = cookies.filter_map(|pair| pair.trim().strip_prefix(&self.cookie));
        let bearer = text_of(request, header::AUTHORIZATION).and_then(|text| text.strip_prefix("Bearer "));
        if !has_token_in_link && !cookies.chain(bearer).any(|given| is_same(&self.token, given)) {
            let message = "this server needs its token; open the link that `evalstand serve` printed, or ask \
                           for one from Share on its pages";
            return Err(ApiError(StatusCode::UNAUTHORIZED, message.into()));
        }
        let is_ours =
            |origin: &str| origin.split_once("://").is_some_and(|(_, rest)| rest.eq_ignore_ascii_case(host));
        let is_foreign = text_of(request, header::ORIGIN).is_some_and(|origin| !is_ours(origin))
            || text_of(request, "sec-fetch-site").is_some_and(|site| site != "same-origin");
        if is_foreign && !request.method().is_safe() {
            return forbidden("only this server's own pages may write");
        }
        Ok(())
    }
}

fn is_same(secret: &str, given: &str) -> bool {
    secret.as_bytes().ct_eq(given.trim().as_bytes()).into()
}

/// A header that is not text reads as empty, so it is never taken for absent.
fn text_of(request: &Request, name: impl AsHeaderName) -> Option<&str> {
    request.headers().get(name).map(|value| value.to_str().unwrap_or_default())
}

/// Any port will do, since a tunnel may change it.
fn is_local(host: &str) -> bool {
    let is_named = |it: Authority| {
        ["127.0.0.1", "localhost", "[::1]"].iter().any(|name| it.host().eq_ignore_ascii_case(name))
    };
    !host.contains('@') && host.parse().is_ok_and(is_named)
}

pub(super) async fn check(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let cookie = guard.has_token_in_link(&request).then(|| guard.token());
    let cookie = cookie.map(|token| format!("{}{token}; HttpOnly; SameSite=Lax; Path=/", guard.cookie));
    let mut response = match guard.admit(&request, cookie.is_some()) {
        Ok(()) => next.run(request).await,
        Err(refusal) if request.uri().path().starts_with("/api/") => refusal.into_response(),
        Err(refusal) => page::refusal(refusal).into_response(),
    };
    let headers = response.headers_mut();
    for (name, value) in HEADERS {
        headers.insert(name, HeaderValue::from_static(value));
    }
    headers.entry(header::CONTENT_SECURITY_POLICY).or_insert(HeaderValue::from_static(NOTHING_RUNS));
    headers.extend(cookie.and_then(|cookie| cookie.parse().ok()).map(|cookie| (header::SET_COOKIE, cookie)));
    response
}
