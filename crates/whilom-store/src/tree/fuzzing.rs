//! The decoders, for a fuzzer, which could never get past a checksum to reach them.

use whilom_core::Result;

use super::leaf::LeafCursor;
use super::{Node, block};
use crate::bytes::{Put, Reader};
use crate::layout::{BeliefShape, Head, LogRecord, Shape, Version, cell, stamp};

/// Reads `bytes` as a block, as a block's body before compression, and as each kind of record.
pub fn decode_any(bytes: &[u8]) {
    let mut packed = block::encode(&[], &[])[..1].to_vec();
    packed.varint(bytes.len() as u64);
    packed.bytes(&lz4_flex::block::compress(bytes));
    _ = (node(bytes), node(&packed));
    records(bytes);
}

/// A node that decodes can be searched, and comes back from its own encoding.
fn node(bytes: &[u8]) -> Result<()> {
    let node = block::decode(bytes)?;
    if let Node::Leaf(leaf) = &node {
        let mut cursor = LeafCursor::default();
        cursor.enter(leaf.clone());
        bytes.chunks(3).take(8).for_each(|key| _ = cursor.seek(key).and_then(|()| cursor.advance()));
    }
    let own = node.unpacked()?;
    let entries = own.list();
    let again = block::decode(&block::encode(node.children(), &entries)).expect("an encoded node decodes");
    let again = again.unpacked().expect("an encoded node unpacks");
    assert!(again.iter().map(|entry| (entry.bytes, entry.op)).eq(entries.iter().map(|e| (e.bytes, e.op))));
    entries.iter().for_each(|entry| assert!(own.search(entry.key()) <= entries.len()));
    Ok(())
}

fn records(bytes: &[u8]) {
    let (reader, name) = (Reader(bytes), || "name".into());
    _ = (Head::decode(bytes), Shape::read(name(), reader), BeliefShape::read(name(), reader), LogRecord::read(reader));
    _ = (Version::read(1, 1, reader), stamp::Spans::read(reader).and_then(stamp::Spans::validity));
    cell::each(bytes).for_each(|cell| _ = (cell::kind(cell), cell::read(cell)));
}
