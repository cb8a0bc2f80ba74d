//! What the MCP server and the HTTP server share.

use std::path::Path;
use std::time::Duration;

use whilom::request::{Access, Service};
use whilom::{Backend, Cancel, Database};

use crate::failure::Done;
use crate::session::Session;

/// How long a call may take by default.
pub const DEADLINE: Duration = Duration::from_secs(30);

/// How long cancelled calls get to wind down once a server stops.
pub const PARTING_TIME: Duration = Duration::from_secs(2);

/// Opens the store to serve, and creates it only if clients may write.
pub fn open(path: &Path, may_write: bool, is_admin: bool, session: &Session) -> Done<Service> {
    let (db, access) = match (may_write, is_admin) {
        (false, false) => (Database::open(path)?, Access::Read),
        (_, false) => (Database::open_or_create(path, Backend::Redb)?, Access::Write),
        (_, true) => (Database::open_or_create(path, Backend::Redb)?, Access::Admin),
    };
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Service { db, name, access, limits: session.options() })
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
