//! A sorted map of byte strings, in redb, SQLite or memory. It knows nothing of what the bytes mean.
//!
//! A backend, a [`kv::Kv`], keeps numbered blocks. A [`Tree`] is the map at one moment, with a node in each block. A
//! writer collects changes in a [`Pending`], flushes them into a tree, and commits the blocks that changed. A
//! [`Cursor`] reads the entries in order.
//!
//! ```
//! use std::time::Duration;
//!
//! use whilom_core::Guard;
//! use whilom_tree::kv::{Kv, Memory};
//! use whilom_tree::{Cursor, NodeSizes, Op, Pending, Root, Tree, changed_blocks};
//!
//! let (kv, guard): (&dyn Kv, _) = (&Memory::new(Vec::new()), Guard::default());
//! let write_lock = kv.lock_for_writing(Duration::ZERO, &guard)?;
//! let mut tree = Tree::new(kv.read()?, Default::default(), Root::default());
//!
//! // Every key ends in a number of eight bytes.
//! let key = [&b"alice"[..], &1u64.to_be_bytes()].concat();
//! let mut pending = Pending::default();
//! pending.push(0, Op::Put, |out| out.extend(&key), |out| out.extend(b"acme"));
//! pending.flush(&mut tree, NodeSizes::DEFAULT, &guard)?;
//! let mut batch = Vec::new();
//! let root = tree.save(&mut batch);
//! write_lock.commit(batch)?;
//!
//! let saved = Tree::new(kv.read()?, Default::default(), root);
//! let mut cursor = Cursor::new(&saved, None);
//! cursor.seek(b"al")?;
//! assert_eq!(cursor.next(b"al")?, Some((&key[..], &b"acme"[..])));
//! # Ok::<(), whilom_core::Error>(())
//! ```

pub mod bytes;
#[cfg(feature = "files")]
pub mod file;
pub mod kv;
mod tree;

#[cfg(feature = "fuzzing")]
pub use tree::fuzzing::decode_any_block;
pub use tree::{Cache, Cursor, Entries, NodeSizes, Op, Pending, Root, Tree, changed_blocks};
