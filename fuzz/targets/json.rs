//! Any JSON array or JSON Lines file imports or is refused, and what imports survives an export.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| whilom_fuzz::import_and_export(data, Some(whilom::FileFormat::Json)));
