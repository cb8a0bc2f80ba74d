//! Tests of whilom as a whole: an oracle, generators of programs and histories, and a comparison that shrinks.

mod compare;
pub mod generate;
mod oracle;
mod proofs;
mod reloads;

pub use compare::{Case, Mode, Place, Tally, View, seeds, verify, verify_rewrites};
pub use proofs::{verify_proofs, verify_proofs_of};
pub use reloads::verify_reloads;

/// The examples of the Rust API's manual, as documentation tests.
#[cfg(doctest)]
#[doc = include_str!("../../docs/rust.md")]
struct RustManual;
