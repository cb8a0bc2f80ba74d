//! Any bytes decode, or are `corrupt`, as a block and as each kind of record in one.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| whilom_store::decode_any(data));
