//! Each option, request and reply of whilom, declared once.
//!
//! The command line parses the groups in [`options`] with clap, and Python reads its keywords into them. A [`Service`]
//! takes the same options as JSON, and the MCP server, the HTTP server and the WebAssembly package each carry its calls.
//!
//! ```
//! use whilom_protocol::{Access, Service};
//!
//! let service = Service::new(whilom::Database::memory(), Access::Write);
//! service.call("execute", br#"{"text": "job($p, acme).", "params": {"p": "alice"}}"#, None, None)?;
//! let reply = service.call("query", br#"{"text": "job(P, C)", "ever": true, "count": true}"#, None, None)?;
//! assert_eq!(reply, b"{\"tx\": 1, \"tuples\": 1, \"intervals\": 1}\n");
//! # Ok::<(), whilom::Error>(())
//! ```

mod arguments;
mod budget;
pub mod options;
mod replies;
mod requests;
#[cfg(feature = "schema")]
mod schema;
mod service;
pub mod words;

pub use arguments::{Arguments, Object, Settings};
pub use replies::{Access, Log};
#[cfg(feature = "schema")]
pub use schema::schema;
pub use service::{Service, Verb, spelling};
