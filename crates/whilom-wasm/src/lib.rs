//! One store in memory behind the request layer. Each database of the npm package has an instance of its own.
//!
//! The crate is empty on other targets.
#![cfg(target_family = "wasm")]

mod allocator;
mod edge;

use std::cell::RefCell;
use std::io::{self, Write};

use whilom::{Database, Options, Result};
use whilom_protocol::{Access, Service};

thread_local! {
    static SERVICE: RefCell<Service> = RefCell::new(service(Database::memory()));
}

fn service(db: Database) -> Service {
    Service::new(db, Access::Admin)
}

/// What `edge` calls with each request.
fn answer(verb: &str, arguments: &[u8], data: Option<&[u8]>) -> Result<Vec<u8>> {
    // A trap must leave nothing borrowed, so that the store can still be dumped.
    let service = SERVICE.with_borrow(Service::clone);
    let mut reply = Vec::new();
    match verb {
        "dump" => _ = service.db.dump(Bounded(&mut reply), &Options::new())?,
        "restore" => {
            let db = Database::restore_in_memory(data.unwrap_or_default(), &Options::new().script_name("the dump"))?;
            SERVICE.set(self::service(db));
        }
        _ => reply = service.call(verb, arguments, data, None)?,
    }
    Ok(reply)
}

/// Fails, where a plain vector would trap, once memory has no room.
struct Bounded<'a>(&'a mut Vec<u8>);

impl Write for Bounded<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.try_reserve(bytes.len())?;
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
