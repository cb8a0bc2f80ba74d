//! `whilom._native`: what the Python package calls. Its stubs are `python/whilom/_native.pyi`.
//!
//! Rows and values cross as objects. Every other result crosses as the JSON that all surfaces share.
#![cfg(feature = "python")]

mod answer;
mod calling;
mod changes;
mod database;
mod from_arrow;
mod from_rows;
mod model;
mod options;
mod scripts;
mod stream;
mod to_arrow;
mod values;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::answer::{Answer, Row};
    #[pymodule_export]
    use crate::changes::Changes;
    #[pymodule_export]
    use crate::database::{Goal, Proved, State, Store};
    #[pymodule_export]
    use crate::model::Model;
    #[pymodule_export]
    use crate::scripts::{command, format, graph, run};
    #[pymodule_export]
    use crate::values::{from_json, spell};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
