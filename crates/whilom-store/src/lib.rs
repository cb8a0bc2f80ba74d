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

#[cfg(feature = "files")]
mod backup;
mod check;
mod codes;
mod collect;
mod erase;
#[cfg(feature = "files")]
mod file;
#[cfg(feature = "fuzzing")]
mod fuzzing;
mod history;
mod keys;
#[cfg(feature = "files")]
mod lasting;
mod layout;
mod meaning;
mod pattern;
mod relation;
mod search;
mod store;
mod summary;
mod table;
#[cfg(all(test, feature = "files"))]
mod tests;
mod types;
#[cfg(feature = "files")]
mod upgrade;
mod view;
mod write;

#[cfg(feature = "fuzzing")]
pub use fuzzing::decode_any;
pub use history::Record;
pub use meaning::{Embed, Filled};
pub use search::index::Searchable;
pub use search::{Match, Wanted};
pub use store::Store;
pub use summary::{Fold, Piece};
pub use types::*;
#[cfg(feature = "files")]
pub use upgrade::Upgrade;
pub use view::{Origin, Shape, View};
pub use whilom_text::Language;
#[cfg(feature = "files")]
pub use whilom_tree::file::{Draft, is_catching_panics};
pub use whilom_tree::kv::Backend;
pub use write::{Replay, Rewritten, TableHistory, Writer};
