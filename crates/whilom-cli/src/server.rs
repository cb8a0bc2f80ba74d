//! What the MCP server and the HTTP server share.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use whilom::{Backend, Cancel, Database, Error, ErrorCode};
use whilom_protocol::{Access, Service};

use crate::failure::Done;
use crate::session::Session;

/// How long a call may take by default.
pub const DEADLINE: Duration = Duration::from_secs(30);

/// How long cancelled calls get to wind down once a server stops.
pub const PARTING_TIME: Duration = Duration::from_secs(2);

/// The most calls that run at once. Each has that share of the memory.
pub const RUNNING: usize = 4;

/// Opens the store to serve, and creates it only if clients may write.
pub fn open(path: &Path, may_write: bool, is_admin: bool, session: &Session) -> Done<Service> {
    let (db, access) = match (may_write, is_admin) {
        (false, false) => (Database::open(path)?, Access::Read),
        (_, false) => (Database::open_or_create(path, Backend::Redb)?, Access::Write),
        (_, true) => (Database::open_or_create(path, Backend::Redb)?, Access::Admin),
    };
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut service = Service { name, limits: session.options(), ..Service::new(session.with_model(db), access) };
    service.share_machine(RUNNING)?;
    Ok(service)
}

/// Lets [`RUNNING`] calls run at once, in the order in which they came.
pub struct Turns(Arc<Semaphore>);

impl Turns {
    pub fn new() -> Self {
        Self(Arc::new(Semaphore::new(RUNNING)))
    }

    /// Waits for a turn, which lasts until it is dropped.
    pub async fn take(&self) -> whilom::Result<OwnedSemaphorePermit> {
        let turn = tokio::time::timeout(DEADLINE, self.0.clone().acquire_owned()).await;
        turn.ok().and_then(Result::ok).ok_or_else(busy)
    }
}

pub fn busy() -> Error {
    let message = format!("the server runs {RUNNING} requests at once, and has no room for this one: try again later");
    Error::new(ErrorCode::Busy, message)
}

/// Runs a server on a runtime of its own, so that no other command pays for one.
pub fn run<T>(server: impl Future<Output = T>) -> Done<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().thread_stack_size(8 << 20).enable_all().build()?;
    let result = runtime.block_on(server);
    runtime.shutdown_timeout(PARTING_TIME);
    Ok(result)
}

/// Stops a call that nobody waits for any longer.
#[derive(Default)]
pub struct CancelOnDrop(pub Cancel);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}
