//! Numbers as bytes, and a reader that fails as `corrupt` instead of running off the end.

use smallvec::SmallVec;
use whilom_core::{Error, ErrorCode, Result};

/// A key or other short run of bytes.
pub type Bytes = SmallVec<[u8; 48]>;

/// The error for stored bytes that are not what was written.
#[cold]
pub fn damaged(what: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::Corrupt, format!("the store is damaged ({what}); restore it from a backup"))
}

/// Maps numbers near zero, of either sign, to small ones.
#[inline]
pub fn zigzag(number: i64) -> u64 {
    ((number << 1) ^ (number >> 63)) as u64
}

/// Undoes [`zigzag`].
#[inline]
pub fn unzigzag(number: u64) -> i64 {
    (number >> 1) as i64 ^ -((number & 1) as i64)
}

/// How many bytes two strings share at their start.
#[inline]
pub fn shared_prefix(a: &[u8], b: &[u8]) -> usize {
    let len = a.len().min(b.len());
    let (a, b) = (&a[..len], &b[..len]);
    let Some((last_a, last_b)) = a.last_chunk::<8>().zip(b.last_chunk::<8>()) else {
        return a.iter().zip(b).take_while(|(a, b)| a == b).count();
    };
    let same =
        |a: &[u8; 8], b: &[u8; 8]| (u64::from_le_bytes(*a) ^ u64::from_le_bytes(*b)).trailing_zeros() as usize / 8;
    for (at, (a, b)) in a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0).enumerate() {
        if a != b {
            return 8 * at + same(a, b);
        }
    }
    len - 8 + same(last_a, last_b)
}

/// For short keys this is quicker than a call to `memcmp`.
#[inline]
pub fn starts_with(key: &[u8], prefix: &[u8]) -> bool {
    shared_prefix(key, prefix) == prefix.len()
}

/// Whether `a` sorts before `b`. For short keys this is quicker than a call to `memcmp`.
#[inline]
pub fn is_less(a: &[u8], b: &[u8]) -> bool {
    let shared = shared_prefix(a, b);
    a.get(shared) < b.get(shared)
}

/// Something that bytes are appended to.
pub trait Put {
    /// One byte.
    fn byte(&mut self, byte: u8);

    /// Bytes as they are.
    fn bytes(&mut self, bytes: &[u8]);

    /// Eight bytes, most significant first.
    #[inline]
    fn fixed(&mut self, number: u64) {
        self.bytes(&number.to_be_bytes());
    }

    /// Seven bits a byte, least significant first.
    #[inline]
    fn varint(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.byte(number as u8 | 0x80);
            number >>= 7;
        }
        self.byte(number as u8);
    }

    /// `tag` plus a count, then that many bytes, most significant first. These sort as their numbers do.
    #[inline]
    fn counted(&mut self, tag: u8, number: u64) {
        let count = 8 - number.leading_zeros() / 8;
        self.byte(tag + count as u8);
        (0..count).rev().for_each(|at| self.byte((number >> (8 * at)) as u8));
    }

    /// A length, then the bytes.
    fn sized(&mut self, bytes: &[u8]) {
        self.varint(bytes.len() as u64);
        self.bytes(bytes);
    }
}

macro_rules! put_into {
    ($($buffer:ty),*) => {$(
        impl Put for $buffer {
            #[inline]
            fn byte(&mut self, byte: u8) {
                self.push(byte);
            }

            #[inline]
            fn bytes(&mut self, bytes: &[u8]) {
                self.extend_from_slice(bytes);
            }
        }
    )*};
}

put_into!(Vec<u8>, Bytes);

/// The number that up to eight bytes spell, most significant first.
#[inline]
pub fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// The bytes not yet read. Each method reads what [`Put`]'s method of the same name wrote.
#[derive(Clone, Copy)]
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    /// The next `count` bytes.
    #[inline]
    pub fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).ok_or_else(cut_short)
    }

    /// One byte.
    #[inline]
    pub fn byte(&mut self) -> Result<u8> {
        self.0.split_off_first().copied().ok_or_else(cut_short)
    }

    /// A number in eight bytes.
    #[inline]
    pub fn fixed(&mut self) -> Result<u64> {
        let (number, rest) = self.0.split_first_chunk().ok_or_else(cut_short)?;
        self.0 = rest;
        Ok(u64::from_be_bytes(*number))
    }

    /// A number in seven bits a byte.
    #[inline]
    pub fn varint(&mut self) -> Result<u64> {
        let (mut number, mut shift) = (0, 0);
        loop {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7F).wrapping_shl(shift);
            if byte < 0x80 {
                return Ok(number);
            }
            shift = shift.wrapping_add(7);
        }
    }

    /// A varint that counts bytes or items.
    #[inline]
    pub fn size(&mut self) -> Result<usize> {
        usize::try_from(self.varint()?).map_err(|_| cut_short())
    }

    /// A number after its count of bytes.
    #[inline]
    pub fn counted(&mut self) -> Result<u64> {
        let count = self.byte()?;
        self.bytes(count.into()).map(big_endian)
    }

    /// Bytes after their length.
    pub fn sized(&mut self) -> Result<&'a [u8]> {
        let count = self.size()?;
        self.bytes(count)
    }
}

/// The error for a record that ends too soon.
#[cold]
pub fn cut_short() -> Error {
    damaged("a record is cut short")
}

/// Stored text.
#[inline]
pub fn utf8(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|_| damaged("a text is not UTF-8"))
}
