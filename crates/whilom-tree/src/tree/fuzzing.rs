//! The decoders, for a fuzzer, which could never get past a checksum to reach them.

use whilom_core::Result;

use super::leaf::LeafCursor;
use super::{Node, block};
use crate::bytes::Put;

/// Reads `bytes` as a block, and as a block's body before compression.
pub fn decode_any_block(bytes: &[u8]) {
    let mut packed = block::encode(&[], &[])[..1].to_vec();
    packed.varint(bytes.len() as u64);
    packed.bytes(&lz4_flex::block::compress(bytes));
    _ = (node(bytes), node(&packed));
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
