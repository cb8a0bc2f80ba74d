//! The HTTP server: the explorer page and the request layer's verbs, on loopback, for whoever has the token.

mod api;
mod events;
mod gate;
mod page;
#[cfg(feature = "sparql")]
mod sparql;

use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::from_fn_with_state;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Router, serve as http};
use tokio::sync::Semaphore;
use whilom::output::to_line;
use whilom::{Cancel, Error, ErrorCode};
use whilom_protocol::Service;

use crate::failure::Done;
use crate::server::{self, DEADLINE, PARTING_TIME, RUNNING, Turns};
use gate::Gate;

/// The pause between two looks for a commit, or for Ctrl-C. Neither gives the runtime a signal.
const PAUSE: Duration = Duration::from_millis(50);

/// A port that is bound, and the token that will open it.
pub struct Listener {
    socket: TcpListener,
    gate: Gate,
}

/// What every request shares.
struct Server {
    service: Service,
    gate: Gate,
    /// Set by Ctrl-C.
    stop: Cancel,
    /// A place for each request that is being read, waits or runs.
    places: Arc<Semaphore>,
    turns: Turns,
    /// A place for each stream of events.
    followers: Arc<Semaphore>,
}

impl Listener {
    /// Port 0 is any free one.
    pub fn bind(port: u16) -> Done<Self> {
        let failure = |error| {
            let message = format!("cannot listen on 127.0.0.1:{port}: {error}; give another --port, or none");
            Error::new(ErrorCode::Io, message)
        };
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(failure)?;
        socket.set_nonblocking(true).map_err(failure)?;
        Ok(Self { gate: Gate::new(socket.local_addr().map_err(failure)?.port())?, socket })
    }

    pub fn token(&self) -> &str {
        &self.gate.token
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/?token={}", self.gate.port, self.token())
    }
}

/// Serves until the `cancel` of the service's limits is set.
pub fn serve(Listener { socket, gate }: Listener, mut service: Service) -> Done {
    service.limits.timeout.get_or_insert(DEADLINE);
    let stop = service.limits.cancel.clone().unwrap_or_default();
    let [places, followers] = [RUNNING + api::WAITING, events::FOLLOWERS].map(|count| Arc::new(Semaphore::new(count)));
    let turns = Turns::new();
    let routes = routes(Arc::new(Server { service, gate, stop: stop.clone(), places, turns, followers }));
    let served = server::run(async {
        let socket = tokio::net::TcpListener::from_std(socket)?.tap_io(|stream| _ = stream.set_nodelay(true));
        let serving = http(socket, routes).with_graceful_shutdown(stopped(stop.clone()));
        let serving = tokio::spawn(serving.into_future());
        stopped(stop).await;
        // Calls get to say whether they committed, but a client that reads nothing holds nobody up.
        _ = tokio::time::timeout(PARTING_TIME, serving).await;
        std::io::Result::Ok(())
    })?;
    served.map_err(|error| Error::new(ErrorCode::Io, format!("the server failed: {error}")).into())
}

fn routes(server: Arc<Server>) -> Router {
    let not_found = async || Refusal::new(StatusCode::NOT_FOUND, "there is no such path: the API is POST /api/VERB");
    let wrong_method = async || Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "verbs take POST, and the rest GET");
    let router = Router::new();
    #[cfg(feature = "sparql")]
    let router = router.route("/sparql", get(sparql::query).post(sparql::query));
    router
        .route("/", get(page::index))
        .route("/api/events", get(events::follow))
        .route("/api/{verb}", post(api::call))
        .layer(from_fn_with_state(server.clone(), gate::require_token))
        .merge(page::assets())
        .fallback(not_found)
        .method_not_allowed_fallback(wrong_method)
        .layer(from_fn_with_state(server.clone(), gate::require_own_origin))
        .with_state(server)
}

async fn stopped(stop: Cancel) {
    while !stop.is_cancelled() {
        tokio::time::sleep(PAUSE).await;
    }
}

/// An error, with the status that it goes out under.
struct Refusal(StatusCode, Error);

impl Refusal {
    fn new(status: StatusCode, message: impl Into<String>) -> Self {
        let code = match status {
            StatusCode::PAYLOAD_TOO_LARGE => ErrorCode::Limit,
            StatusCode::SERVICE_UNAVAILABLE => ErrorCode::Busy,
            StatusCode::INTERNAL_SERVER_ERROR => ErrorCode::Io,
            _ => ErrorCode::Input,
        };
        Self(status, Error::new(code, message))
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let status = match error.code {
            ErrorCode::Constraint | ErrorCode::Conflict => StatusCode::CONFLICT,
            ErrorCode::Busy | ErrorCode::Cancelled => StatusCode::SERVICE_UNAVAILABLE,
            ErrorCode::Corrupt | ErrorCode::Io => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::BAD_REQUEST,
        };
        Self(status, error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, json((to_line(&self.1) + "\n").into_bytes())).into_response()
    }
}

fn json(line: Vec<u8>) -> Response {
    ([(CONTENT_TYPE, "application/json")], line).into_response()
}
