//! Who may ask: a client that has the token, and that is no other site's page.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{self, AUTHORIZATION, HOST, ORIGIN, WWW_AUTHENTICATE};
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use subtle::ConstantTimeEq;
use whilom::{Error, ErrorCode, Result};

use super::{Refusal, Server, page};

const POLICY: &str = "default-src 'none'; script-src 'self'; worker-src 'self'; style-src 'self'; \
                      img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; \
                      frame-ancestors 'none'";

/// On every response.
const HEADERS: [(HeaderName, &str); 6] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    // The page's address holds the token.
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CACHE_CONTROL, "no-store"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
    (HeaderName::from_static("cross-origin-opener-policy"), "same-origin"),
];

pub struct Gate {
    pub port: u16,
    pub token: String,
}

impl Gate {
    pub fn new(port: u16) -> Result<Self> {
        let mut bits = [0; 16];
        let failure = |error| Error::new(ErrorCode::Io, format!("the system gives no random token: {error}"));
        getrandom::fill(&mut bits).map_err(failure)?;
        Ok(Self { port, token: format!("{:032x}", u128::from_le_bytes(bits)) })
    }

    fn has_token(&self, request: &Request) -> bool {
        let header = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let bearer = header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token);
        let in_url = || request.uri().query()?.split('&').find_map(|pair| pair.strip_prefix("token="));
        bearer.or_else(in_url).is_some_and(|token| token.as_bytes().ct_eq(self.token.as_bytes()).into())
    }

    /// Another site can point a name of its own at 127.0.0.1, so only loopback's own names will do.
    fn is_own_host(&self, host: &str) -> bool {
        let (name, port) = host.split_once(':').unwrap_or((host, "80"));
        (name == "127.0.0.1" || name.eq_ignore_ascii_case("localhost")) && port == self.port.to_string()
    }

    fn check_origin(&self, request: &Request) -> Result<(), String> {
        let all = |name| request.headers().get_all(name).into_iter().map(|value| value.to_str().unwrap_or_default());
        let host = match all(HOST).collect::<Vec<_>>()[..] {
            [host] if self.is_own_host(host) => host,
            _ => return Err(format!("the Host header must be 127.0.0.1:{0} or localhost:{0}", self.port)),
        };
        match all(ORIGIN).all(|origin| origin.strip_prefix("http://") == Some(host)) {
            true => Ok(()),
            false => Err("the Origin header names another site: only this server's own page may call it".into()),
        }
    }
}

/// Refuses other hosts and origins, and tells browsers to keep each response to this one.
pub async fn require_own_origin(State(server): State<Arc<Server>>, request: Request, next: Next) -> Response {
    let mut response = match server.gate.check_origin(&request) {
        Ok(()) => next.run(request).await,
        Err(message) => Refusal::new(StatusCode::FORBIDDEN, message).into_response(),
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

pub async fn require_token(State(server): State<Arc<Server>>, request: Request, next: Next) -> Response {
    if server.gate.has_token(&request) {
        return next.run(request).await;
    }
    let challenge = [(WWW_AUTHENTICATE, "Bearer")];
    if request.uri().path() == "/" {
        // The page takes the token out of its address, so after a reload it is the one that has it, or says so.
        return (StatusCode::UNAUTHORIZED, challenge, page::index().await).into_response();
    }
    let message =
        "the token is missing or wrong: send the one that `whilom serve` printed, as `Authorization: Bearer …`";
    (challenge, Refusal::new(StatusCode::UNAUTHORIZED, message)).into_response()
}
