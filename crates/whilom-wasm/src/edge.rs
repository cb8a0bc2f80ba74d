//! All that crosses the module's edge: one buffer of bytes each way, two clocks, and a panic's message.
//!
//! `js/engine.ts` is the other side. No pointer comes in: the host is told where the buffer is, and touches it only
//! between two calls. `unsafe` here only names imports and exports.
#![allow(unsafe_code)]

use std::cell::Cell;

use whilom::Clocks;
use whilom::output::to_line;

#[link(wasm_import_module = "host")]
unsafe extern "C" {
    safe fn calendar() -> f64;
    safe fn steady() -> f64;
    safe fn panicked(start: *const u8, length: usize);
}

thread_local! {
    /// A request, and then its reply.
    static BUFFER: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

fn with_buffer<T>(read: impl FnOnce(&mut Vec<u8>) -> T) -> T {
    let mut buffer = BUFFER.take();
    let result = read(&mut buffer);
    BUFFER.set(buffer);
    result
}

/// Comes before any other call.
#[unsafe(no_mangle)]
extern "C" fn start() {
    whilom::set_clocks(Clocks { calendar: || calendar(), steady: || steady() });
    std::panic::set_hook(Box::new(|panic| {
        let message = panic.to_string();
        panicked(message.as_ptr(), message.len());
    }));
}

/// Replaces the buffer with one of `length` bytes, and says whether there was room.
#[unsafe(no_mangle)]
extern "C" fn reserve(length: usize) -> bool {
    with_buffer(|buffer| {
        *buffer = Vec::new();
        buffer.try_reserve_exact(length).map(|()| buffer.resize(length, 0)).is_ok()
    })
}

#[unsafe(no_mangle)]
extern "C" fn buffer_start() -> *mut u8 {
    with_buffer(|buffer| buffer.as_mut_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn buffer_length() -> usize {
    with_buffer(|buffer| buffer.len())
}

/// Answers the request in the buffer: a verb, its arguments, and then any data. Says whether it succeeded, and leaves
/// the reply or the error's JSON in its place.
#[unsafe(no_mangle)]
extern "C" fn call(verb_length: usize, arguments_length: usize, has_data: bool) -> bool {
    let request = BUFFER.take();
    let (verb, rest) = request.split_at(verb_length);
    let (arguments, data) = rest.split_at(arguments_length);
    let reply = crate::answer(&String::from_utf8_lossy(verb), arguments, has_data.then_some(data));
    let has_succeeded = reply.is_ok();
    BUFFER.set(reply.unwrap_or_else(|error| (to_line(&error) + "\n").into_bytes()));
    has_succeeded
}
