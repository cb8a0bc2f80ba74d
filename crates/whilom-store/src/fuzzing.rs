//! The decoders, for a fuzzer, which could never get past a checksum to reach them.

use whilom_tree::bytes::Reader;

use crate::layout::{BeliefSchema, Head, LogRecord, TableSchema, Version, cell, intervals};

/// Reads `bytes` as a block of the tree, and as each kind of record.
pub fn decode_any(bytes: &[u8]) {
    whilom_tree::decode_any_block(bytes);
    let (reader, name) = (Reader(bytes), || "name".into());
    _ = (
        Head::decode(bytes),
        TableSchema::read(name(), reader),
        BeliefSchema::read(name(), reader),
        LogRecord::read(reader),
    );
    _ = (Version::read(1, 1, reader), intervals::Spans::read(reader).and_then(intervals::Spans::validity));
    cell::each(bytes).for_each(|cell| _ = (cell::kind(cell), cell::read(cell)));
}
