//! One store in memory behind the request layer. Each database of the npm package has an instance of its own.
//!
//! The crate is empty on other targets.
#![cfg(target_family = "wasm")]

mod host;

use std::cell::RefCell;

use whilom::request::{Access, Service};
use whilom::{Database, Result};

thread_local! {
    static SERVICE: RefCell<Service> = RefCell::new(service(Database::memory()));
}

fn service(db: Database) -> Service {
    Service::new(db, Access::Admin)
}

/// What `host` calls with each request.
fn answer(verb: &str, arguments: &[u8], data: Option<&[u8]>) -> Result<Vec<u8>> {
    // A trap must leave nothing borrowed, so that the store can still be dumped.
    let service = SERVICE.with_borrow(Service::clone);
    service.call(verb, arguments, data, None)
}
