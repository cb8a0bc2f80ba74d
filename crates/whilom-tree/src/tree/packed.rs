//! A block's entries as they are stored, and decoding them.
//!
//! They are front coded: each keeps only what it does not share with the one before. After `alice`, `alina` is stored
//! as "three bytes shared, then `na`". The number that ends a key is stored as its difference from the last.

use whilom_core::Result;

use super::entries::{Entries, Entry, Op};
use crate::bytes::{Put, Reader, cut_short, unzigzag};

/// A copy of fixed size is quicker than one of varying size. So the decoder copies this many bytes at a time, and a
/// body has that many to spare at its end.
pub const STRIDE: usize = 16;

/// The parts of all the entries, each kind together so that like bytes are near each other.
#[derive(Clone, Copy, Default)]
pub struct Streams<T> {
    pub key_sizes: T,
    pub keys: T,
    pub numbers: T,
    pub value_sizes: T,
    pub values: T,
}

/// A block's body, decompressed.
pub struct Packed {
    pub body: Vec<u8>,
    pub count: usize,
    /// Where each stream starts in the body.
    pub starts: Streams<usize>,
    /// Where the stream of value sizes ends, after any operations.
    pub ops_end: usize,
}

impl Packed {
    /// Every entry, whole.
    pub fn unpack(&self) -> Result<Entries> {
        let (mut entries, mut decoder) =
            (Entries::with_capacity(self.count, self.body.len() + 24 * self.count), Decoder::default());
        decoder.restart(self);
        for _ in 0..self.count {
            decoder.step(&self.body).ok_or_else(cut_short)?;
            entries.push(Op::Insert, |out| out.bytes(decoder.key()), |out| out.bytes(decoder.value()));
        }
        let ops = self.body.get(decoder.at.value_sizes..self.ops_end).ok_or_else(cut_short)?;
        entries.set_ops(ops.iter().map(|&op| [Op::Insert, Op::Put, Op::Delete][usize::from(op.min(2))]));
        Ok(entries)
    }
}

/// One entry of a [`Packed`] body, and where the next is.
#[derive(Default)]
pub struct Decoder {
    pub at: Streams<usize>,
    number: u64,
    prefix: FrontCoded,
    value: FrontCoded,
}

impl Decoder {
    /// Goes to before the first entry.
    pub fn restart(&mut self, packed: &Packed) {
        (self.at, self.number, self.prefix.len, self.value.len) = (packed.starts, 0, 0, 0);
    }

    /// Goes back or on to an entry that was seen with the streams at `at`.
    #[inline]
    pub fn resume(&mut self, entry: Entry, at: Streams<usize>) {
        self.prefix.set(0, entry.key());
        self.value.set(0, entry.value());
        self.prefix.len -= 8;
        (self.at, self.number) = (at, entry.key().last_chunk().map_or(0, |number| u64::from_be_bytes(*number)));
    }

    /// Goes to the next entry, and returns how many bytes its key takes from the last. `None` means damage.
    #[inline(always)]
    pub fn step(&mut self, body: &[u8]) -> Option<usize> {
        let shared = self.prefix.read(body, &mut self.at.key_sizes, &mut self.at.keys)?;
        self.number = self.number.wrapping_add(unzigzag(varint(body, &mut self.at.numbers)?) as u64);
        *self.prefix.bytes.get_mut(self.prefix.len..)?.first_chunk_mut()? = self.number.to_be_bytes();
        self.value.read(body, &mut self.at.value_sizes, &mut self.at.values)?;
        Some(shared)
    }

    #[inline]
    pub fn key(&self) -> &[u8] {
        &self.prefix.bytes[..self.prefix.len + 8]
    }

    #[inline]
    pub fn value(&self) -> &[u8] {
        &self.value.bytes[..self.value.len]
    }
}

/// The current value, or the current key without its number. There is room after it for that number.
#[derive(Default)]
struct FrontCoded {
    bytes: Vec<u8>,
    len: usize,
}

impl FrontCoded {
    /// Decodes the next one in its place, and returns how many bytes the two share.
    #[inline(always)]
    fn read(&mut self, body: &[u8], sizes_at: &mut usize, bytes_at: &mut usize) -> Option<usize> {
        let halves = usize::from(*body.get(*sizes_at)?);
        *sizes_at += 1;
        let (shared, own) = (size(halves >> 4, body, sizes_at)?, size(halves & 15, body, sizes_at)?);
        if shared > self.len {
            return None;
        }
        let source = body.get(*bytes_at..)?;
        match (self.bytes.get_mut(shared..shared + STRIDE + 8), source.first_chunk::<STRIDE>()) {
            (Some(room), Some(source)) if own <= STRIDE => room[..STRIDE].copy_from_slice(source),
            _ => copy(&mut self.bytes, shared, source.get(..own)?),
        }
        self.len = shared + own;
        *bytes_at += own;
        Some(shared)
    }

    #[inline]
    fn set(&mut self, shared: usize, own: &[u8]) {
        copy(&mut self.bytes, shared, own);
        self.len = shared + own.len();
    }
}

#[inline(never)]
fn copy(bytes: &mut Vec<u8>, at: usize, source: &[u8]) {
    let end = at + source.len();
    if bytes.len() < end + STRIDE + 8 {
        bytes.resize(end + 4 * STRIDE, 0);
    }
    bytes[at..end].copy_from_slice(source);
}

/// A size that is half a byte, or for 15, that and a varint.
#[inline(always)]
fn size(half: usize, body: &[u8], at: &mut usize) -> Option<usize> {
    if half < 15 { Some(half) } else { usize::try_from(varint(body, at)?).ok()?.checked_add(15) }
}

#[inline(always)]
fn varint(body: &[u8], at: &mut usize) -> Option<u64> {
    let (number, len) = match *body.get(*at)? {
        small @ ..0x80 => (small.into(), 1),
        _ => long_varint(&body[*at..])?,
    };
    *at += len;
    Some(number)
}

/// A varint and its length.
#[inline]
fn long_varint(bytes: &[u8]) -> Option<(u64, usize)> {
    let word = u32::from_le_bytes(*bytes.first_chunk()?);
    let len = (!word & 0x8080_8080).trailing_zeros() / 8 + 1;
    if len > 4 {
        let mut reader = Reader(bytes);
        return Some((reader.varint().ok()?, bytes.len() - reader.0.len()));
    }
    let all = word & 0x7F | word >> 1 & 0x7F << 7 | word >> 2 & 0x7F << 14 | word >> 3 & 0x7F << 21;
    Some(((all & !(u32::MAX << (7 * len))).into(), len as usize))
}
