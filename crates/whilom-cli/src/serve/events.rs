//! `GET /api/events`: the store's status at once, and again after any process's commits.

use std::convert::Infallible;
use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{Stream, stream};
use tokio::sync::OwnedSemaphorePermit;
use whilom::output::to_line;
use whilom::{AsOf, ErrorCode, Result};

use super::{PAUSE, Refusal, Server};

/// The most streams that are open at once.
pub const FOLLOWERS: usize = 64;

struct Follower {
    server: Arc<Server>,
    /// What the last event was about: a transaction, or a failure to read the store.
    told: Option<Result<u64, ErrorCode>>,
    _place: OwnedSemaphorePermit,
}

pub async fn follow(
    State(server): State<Arc<Server>>,
) -> Result<Sse<impl Stream<Item = Result<Event, Infallible>>>, Refusal> {
    let crowded = |_| Refusal::new(StatusCode::SERVICE_UNAVAILABLE, format!("{FOLLOWERS} clients follow it already"));
    let place = server.followers.clone().try_acquire_owned().map_err(crowded)?;
    let events = stream::unfold(Follower { server, told: None, _place: place }, Follower::next);
    Ok(Sse::new(events).keep_alive(KeepAlive::default()))
}

impl Follower {
    /// Waits for the next event, or for the server to stop.
    async fn next(mut self) -> Option<(Result<Event, Infallible>, Self)> {
        while !self.server.stop.is_cancelled() {
            let event;
            (event, self) = tokio::task::spawn_blocking(move || (self.look(), self)).await.ok()?;
            if let Some(event) = event {
                return Some((Ok(event), self));
            }
            tokio::time::sleep(PAUSE).await;
        }
        None
    }

    fn look(&mut self) -> Option<Event> {
        let service = &self.server.service;
        let seen = service.db.snapshot(AsOf::Latest).map(|state| state.tx()).map_err(|error| error.code);
        if self.told.replace(seen) == Some(seen) {
            return None;
        }
        Some(match service.call("status", b"", None, None) {
            Ok(status) => Event::default().data(String::from_utf8_lossy(status.trim_ascii_end())),
            Err(error) => Event::default().event("failure").data(to_line(&error)),
        })
    }
}
