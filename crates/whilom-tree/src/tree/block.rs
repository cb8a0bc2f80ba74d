//! A node as the bytes of one block.

use std::sync::Arc;

use whilom_core::Result;

use super::entries::{Entry, Op};
use super::leaf::Leaf;
use super::packed::{Packed, STRIDE, Streams};
use super::{Branch, Child, Content, Node};
use crate::bytes::{Put, Reader, damaged, shared_prefix, zigzag};

/// The first byte of a block whose body is compressed with LZ4, which is the only kind so far.
const LZ4: u8 = 1;

/// The most that LZ4 can shrink anything by.
const MAX_RATIO: usize = 256;

/// The block for a node. Each key must end in an eight-byte number, and each child must be stored.
pub fn encode(children: &[Child], entries: &[Entry]) -> Vec<u8> {
    let streams = split(entries);
    let streams = [streams.key_sizes, streams.keys, streams.numbers, streams.value_sizes, streams.values];
    let mut body = Vec::with_capacity(streams.iter().map(Vec::len).sum::<usize>() + 32 + 48 * children.len());
    body.varint(children.len() as u64);
    for child in children {
        body.sized(&child.fence);
        body.varint(child.id);
        body.fixed(child.checksum());
    }
    body.varint(entries.len() as u64);
    streams.iter().for_each(|stream| body.sized(stream));

    let packed = lz4_flex::block::compress(&body);
    let mut block = Vec::with_capacity(packed.len() + 6);
    block.byte(LZ4);
    block.varint(body.len() as u64);
    block.bytes(&packed);
    block
}

fn split(entries: &[Entry]) -> Streams<Vec<u8>> {
    let room = |each: usize| Vec::with_capacity(each * entries.len());
    let mut out =
        Streams { key_sizes: room(2), keys: room(16), numbers: room(3), value_sizes: room(2), values: room(16) };
    let (mut last_prefix, mut last_number, mut last_value) = (&[][..], 0, &[][..]);
    for entry in entries {
        let (prefix, number) = entry.key().split_last_chunk().expect("every key ends in a number");
        let number = u64::from_be_bytes(*number);
        let shared = shared_prefix(last_prefix, prefix);
        put_sizes(&mut out.key_sizes, shared, prefix.len() - shared);
        out.keys.bytes(&prefix[shared..]);
        out.numbers.varint(zigzag(number.wrapping_sub(last_number) as i64));
        let value = entry.value();
        let shared = shared_prefix(last_value, value);
        put_sizes(&mut out.value_sizes, shared, value.len() - shared);
        out.values.bytes(&value[shared..]);
        (last_prefix, last_number, last_value) = (prefix, number, value);
    }
    if entries.iter().any(|entry| entry.op != Op::Insert) {
        out.value_sizes.extend(entries.iter().map(|entry| entry.op as u8));
    }
    out
}

/// Two sizes as the halves of one byte. A half of 15 is followed by the rest of that size.
#[inline]
fn put_sizes(out: &mut Vec<u8>, shared: usize, own: usize) {
    out.byte((shared.min(15) << 4 | own.min(15)) as u8);
    for size in [shared, own] {
        if size >= 15 {
            out.varint(size as u64 - 15);
        }
    }
}

/// The node in a block. A leaf's entries are checked only as they are read.
pub fn decode(block: &[u8]) -> Result<Node> {
    let mut block = Reader(block);
    let (kind, size) = (block.byte()?, block.size()?);
    if kind != LZ4 || size / MAX_RATIO > block.0.len() {
        return Err(damaged("a block has an unknown form"));
    }
    let mut body = vec![0; size + STRIDE];
    let size = lz4_flex::block::decompress_into(block.0, &mut body).map_err(damaged)?.min(size);
    let mut rest = Reader(&body[..size]);
    let children: Vec<_> = (0..rest.size()?)
        .map(|_| Ok(Child { fence: rest.sized()?.into(), id: rest.varint()?, content: Content::Stored(rest.fixed()?) }))
        .collect::<Result<_>>()?;
    let count = rest.size()?.min(size);
    let mut stream = || rest.sized().map(|stream| size - rest.0.len() - stream.len()..size - rest.0.len());
    let (key_sizes, keys, numbers) = (stream()?.start, stream()?.start, stream()?.start);
    let (value_sizes, values) = (stream()?, stream()?.start);
    let starts = Streams { key_sizes, keys, numbers, value_sizes: value_sizes.start, values };
    let packed = Packed { body, count, starts, ops_end: value_sizes.end };
    Ok(match children.is_empty() {
        true => Node::Leaf(Arc::new(Leaf::new(packed))),
        false => Node::Branch(Arc::new(Branch::new(children, packed.unpack()?))),
    })
}
