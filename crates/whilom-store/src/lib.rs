//! Whilom's statements over two clocks, in redb, SQLite or memory.
//!
//! A [`Store`] gives a [`View`] of any transaction, and one [`Writer`] at a time. It knows nothing of rules, and never
//! reads the clock.
//!
//! ```
//! use std::time::Duration;
//!
//! use whilom_core::{Guard, Time};
//! use whilom_store::{Store, Term, When};
//!
//! let (store, guard) = (Store::memory(), Guard::default());
//! let mut writer = store.writer(&|| Time(0), Duration::ZERO, &guard)?;
//! let job = writer.assert("job", &["alice".into(), "acme".into()], When::UNNAMED)?.id;
//! let hired = writer.commit(b"")?;
//!
//! let mut writer = store.writer(&|| Time(1), Duration::ZERO, &guard)?;
//! writer.retract("job", &[Term::Value("alice".into()), Term::Any], When::UNNAMED)?;
//! writer.commit(b"")?;
//!
//! let latest = store.snapshot()?;
//! assert!(latest.statement(job)?.is_none());
//! assert!(latest.as_of(hired)?.statement(job)?.is_some());
//! # Ok::<(), whilom_core::Error>(())
//! ```

#[cfg(any(feature = "redb", feature = "sqlite"))]
mod backup;
mod bytes;
mod check;
mod codes;
#[cfg(any(feature = "redb", feature = "sqlite"))]
mod draft;
mod erase;
#[cfg(any(feature = "redb", feature = "sqlite"))]
mod file;
mod gather;
mod history;
mod kv;
mod layout;
mod pattern;
mod relation;
mod store;
mod table;
#[cfg(all(test, feature = "redb", feature = "sqlite"))]
mod tests;
mod tree;
mod types;
mod view;
mod write;

#[cfg(any(feature = "redb", feature = "sqlite"))]
pub use draft::Draft;
pub use history::Record;
#[cfg(feature = "redb")]
pub use kv::is_catching_panics;
pub use store::Store;
#[cfg(feature = "fuzzing")]
pub use tree::fuzzing::decode_any;
pub use types::*;
pub use view::View;
pub use write::{Replay, Writer};
