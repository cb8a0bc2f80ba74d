//! A node as the bytes of one block.

use whilom_core::Result;

use super::entries::{Entries, Entry, Op};
use super::{Child, Content, Node};
use crate::bytes::{Put, Reader, cut_short, damaged, shared_prefix, unzigzag, zigzag};

/// The first byte of a block whose body is compressed with LZ4, which is the only kind so far.
const LZ4: u8 = 1;

/// The most that LZ4 can shrink anything by.
const MAX_RATIO: usize = 256;

/// The parts of all the entries, each kind together so that like bytes are near each other.
#[derive(Default)]
struct Streams<T> {
    key_sizes: T,
    keys: T,
    numbers: T,
    value_sizes: T,
    values: T,
}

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
    let (mut last_stem, mut last_number, mut last_value) = (&[][..], 0, &[][..]);
    for entry in entries {
        let (stem, number) = entry.key().split_last_chunk().expect("every key ends in a number");
        let number = u64::from_be_bytes(*number);
        let shared = shared_prefix(last_stem, stem);
        put_sizes(&mut out.key_sizes, shared, stem.len() - shared);
        out.keys.bytes(&stem[shared..]);
        out.numbers.varint(zigzag(number.wrapping_sub(last_number) as i64));
        let value = entry.value();
        let shared = shared_prefix(last_value, value);
        put_sizes(&mut out.value_sizes, shared, value.len() - shared);
        out.values.bytes(&value[shared..]);
        (last_stem, last_number, last_value) = (stem, number, value);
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

#[inline]
fn read_sizes(sizes: &mut Reader) -> Result<(usize, usize)> {
    let halves = usize::from(sizes.byte()?);
    let mut size = |half| if half == 15 { sizes.size().map(|rest| rest.saturating_add(15)) } else { Ok(half) };
    Ok((size(halves >> 4)?, size(halves & 15)?))
}

/// The node in a block.
pub fn decode(block: &[u8]) -> Result<Node> {
    let mut block = Reader(block);
    let (kind, size) = (block.byte()?, block.size()?);
    if kind != LZ4 || size / MAX_RATIO > block.0.len() {
        return Err(damaged("a block has an unknown form"));
    }
    let body = lz4_flex::block::decompress(block.0, size).map_err(damaged)?;
    let mut body = Reader(&body);
    let children = (0..body.size()?)
        .map(|_| Ok(Child { fence: body.sized()?.into(), id: body.varint()?, content: Content::Stored(body.fixed()?) }))
        .collect::<Result<_>>()?;
    let count = body.size()?.min(size);
    let mut stream = || body.sized().map(Reader);
    let streams = Streams {
        key_sizes: stream()?,
        keys: stream()?,
        numbers: stream()?,
        value_sizes: stream()?,
        values: stream()?,
    };
    Ok(Node { children, entries: join(count, size, streams)? })
}

fn join(count: usize, size: usize, mut from: Streams<Reader>) -> Result<Entries> {
    let mut ops = from.value_sizes;
    (0..count).try_for_each(|_| read_sizes(&mut ops).map(drop))?;
    let mut entries = Entries::with_capacity(count, size + 24 * count);
    let (mut stem, mut number, mut value) = (0..0, 0u64, 0..0);
    for at in 0..count {
        let (stem_shared, stem_own) = read_sizes(&mut from.key_sizes)?;
        let (value_shared, value_own) = read_sizes(&mut from.value_sizes)?;
        if stem_shared > stem.len() || value_shared > value.len() {
            return Err(cut_short());
        }
        let (stem_own, value_own) = (from.keys.bytes(stem_own)?, from.values.bytes(value_own)?);
        number = number.wrapping_add(unzigzag(from.numbers.varint()?) as u64);
        let op = match ops.0.get(at) {
            None | Some(0) => Op::Insert,
            Some(1) => Op::Put,
            Some(_) => Op::Delete,
        };
        let key = |out: &mut Vec<u8>| {
            stem = extend(out, stem.start, stem_shared, stem_own);
            out.fixed(number);
        };
        entries.push(op, key, |out| value = extend(out, value.start, value_shared, value_own));
    }
    Ok(entries)
}

/// Appends `shared` bytes from `start` and then `own`, and returns where they are.
#[inline]
fn extend(out: &mut Vec<u8>, start: usize, shared: usize, own: &[u8]) -> std::ops::Range<usize> {
    let end = out.len();
    out.extend_from_within(start..start + shared);
    out.bytes(own);
    end..out.len()
}
