//! Room on the stack for requests, which nest as deep as the rules are stratified.
//!
//! Each layer keeps a frame of every function between two requests. So what those call is marked `#[inline(never)]`
//! wherever it is large, since inlining would add its locals to each of the frames.

use whilom_core::Result;

/// Runs a request that lies inside `depth` others, on a stack that grows on the heap when it must.
#[cfg(not(target_family = "wasm"))]
pub(crate) fn with_room<T>(depth: usize, request: impl FnOnce() -> Result<T>) -> Result<T> {
    // Finding the stack's end costs more than a small goal does.
    if depth > 6 { stacker::maybe_grow(1 << 20, 8 << 20, request) } else { request() }
}

/// A WebAssembly call runs on its host's stack, which cannot grow, and is half a megabyte in some workers.
#[cfg(target_family = "wasm")]
pub(crate) fn with_room<T>(depth: usize, request: impl FnOnce() -> Result<T>) -> Result<T> {
    const DEEPEST: usize = 192;
    if depth <= DEEPEST {
        return request();
    }
    let message = format!(
        "the goal reads through more than {DEEPEST} layers of rules, the most that WebAssembly's stack holds; \
         materialize a relation between them, or run it natively"
    );
    Err(whilom_core::Error::new(whilom_core::ErrorCode::Limit, message))
}
