//! `POST /api/VERB`: a few calls at once, each on a blocking thread, and each stopped when its client goes.

use std::pin::pin;
use std::sync::Arc;

use axum::body::{Body, HttpBody};
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::Response;
use futures_util::StreamExt;
use futures_util::future::{Either, select};
use tokio::time::timeout;
use whilom::Cancel;
use whilom_protocol::{Access, Service, Verb};

use super::{Refusal, Server, json, stopped};
use crate::server::{CancelOnDrop, DEADLINE, busy};

/// The most calls that wait for a turn.
pub const WAITING: usize = 32;

/// The largest body of a request that reads, and of one that writes.
const READ_MIB: u64 = 4;
const WRITE_MIB: u64 = 64;

pub async fn call(
    State(server): State<Arc<Server>>,
    Path(name): Path<String>,
    body: Body,
) -> Result<Response, Refusal> {
    let verb = Verb::named(&name).map_err(|error| Refusal(StatusCode::NOT_FOUND, error))?;
    server.service.permit(verb).map_err(|error| Refusal(StatusCode::FORBIDDEN, error))?;

    let call =
        move |service: &Service, arguments: Vec<u8>, cancel| service.call(verb.name, &arguments, None, Some(cancel));
    Ok(json(run(server, body, verb.needs, call).await?))
}

/// Reads a request's body, waits for a turn, and does its work.
pub(super) async fn run<T: Send + 'static>(
    server: Arc<Server>,
    body: Body,
    access: Access,
    work: impl FnOnce(&Service, Vec<u8>, Cancel) -> whilom::Result<T> + Send + 'static,
) -> Result<T, Refusal> {
    let place = server.places.clone().try_acquire_owned().map_err(|_| busy())?;
    let too_slow = |_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "the request's body did not arrive: send it again");
    let arguments = timeout(DEADLINE, read(body, access)).await.map_err(too_slow)??;
    let turn = Some(server.turns.take().await?).filter(|_| !server.stop.is_cancelled()).ok_or_else(busy)?;

    // This future is dropped when the connection closes. The call keeps its turn until it has really ended.
    let (running, stop) = (CancelOnDrop::default(), server.stop.clone());
    let cancel = running.0.clone();
    let work = tokio::task::spawn_blocking(move || {
        let _until_return = (place, turn);
        work(&server.service, arguments, cancel)
    });
    let result = match select(work, pin!(stopped(stop))).await {
        Either::Left((result, _)) => result,
        Either::Right(((), work)) => {
            // The call itself says whether that came before its commit.
            drop(running);
            work.await
        }
    };
    let reply = result.map_err(|error| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?;
    Ok(reply?)
}

async fn read(body: Body, access: Access) -> Result<Vec<u8>, Refusal> {
    let (most, kind) = if access == Access::Read { (READ_MIB, "reads") } else { (WRITE_MIB, "writes") };
    let check = |bytes: u64| {
        let message = || format!("a request that {kind} may have at most {most} MiB: use the command line for more");
        if bytes > most << 20 { Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, message())) } else { Ok(()) }
    };
    check(body.size_hint().lower())?;
    let (mut pieces, mut bytes) = (body.into_data_stream(), Vec::new());
    while let Some(piece) = pieces.next().await {
        let broken = |error| Refusal::new(StatusCode::BAD_REQUEST, format!("the request's body is broken: {error}"));
        bytes.extend_from_slice(&piece.map_err(broken)?);
        check(bytes.len() as u64)?;
    }
    Ok(bytes)
}
