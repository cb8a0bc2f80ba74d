//! A leaf, which is read without being unpacked: that would cost several times what one search does.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use whilom_core::Result;

use super::entries::{Entries, Op};
use super::packed::{Decoder, Packed, Streams};
use crate::bytes::{Put, cut_short, is_less, shared_prefix};

/// How many entries lie from one restart point to the next.
const RESTART_INTERVAL: usize = if cfg!(test) { 3 } else { 12 };

/// A leaf's entries as they are stored, with restart points once it has been searched twice.
pub struct Leaf {
    pub packed: Packed,
    /// Whether a search has decoded much of it. The next makes restart points, which cost about two such searches.
    was_searched: AtomicBool,
    restarts: OnceLock<Restarts>,
}

/// Restart points: whole entries from which decoding can go on, so that a search need not start at the first.
struct Restarts {
    entries: Entries,
    positions: Vec<Streams<usize>>,
}

impl Leaf {
    pub fn new(packed: Packed) -> Self {
        Self { packed, was_searched: AtomicBool::new(false), restarts: OnceLock::new() }
    }

    /// About how much memory it fills once it has restart points.
    pub fn footprint(&self) -> usize {
        size_of::<Self>() + self.packed.body.len() + self.packed.count / RESTART_INTERVAL * 112
    }

    #[inline]
    fn restarts(&self, may_make: bool) -> Result<Option<&Restarts>> {
        match self.restarts.get() {
            None if may_make && self.was_searched.load(Relaxed) => self.make_restarts().map(Some),
            restarts => Ok(restarts),
        }
    }

    #[inline(never)]
    fn make_restarts(&self) -> Result<&Restarts> {
        let (count, mut decoder) = (self.packed.count.div_ceil(RESTART_INTERVAL), Decoder::default());
        let (mut entries, mut positions) = (Entries::with_capacity(count, 40 * count), Vec::with_capacity(count));
        decoder.restart(&self.packed);
        for restart in 0..count {
            for _ in 0..if restart == 0 { 1 } else { RESTART_INTERVAL } {
                decoder.step(&self.packed.body).ok_or_else(cut_short)?;
            }
            entries.push(Op::Insert, |out| out.bytes(decoder.key()), |out| out.bytes(decoder.value()));
            positions.push(decoder.at);
        }
        Ok(self.restarts.get_or_init(|| Restarts { entries, positions }))
    }
}

/// A position in a leaf.
#[derive(Default)]
pub struct LeafCursor {
    leaf: Option<Arc<Leaf>>,
    decoder: Decoder,
    /// How many entries the decoder has read; 0 until a seek.
    read: usize,
    /// Whether it is at the decoder's entry. If not, it is past the last one.
    has_entry: bool,
    /// Whether it has not moved since a seek.
    is_as_sought: bool,
}

impl LeafCursor {
    /// Moves to another leaf, in which it must [`LeafCursor::seek`].
    pub fn enter(&mut self, leaf: Arc<Leaf>) {
        (self.leaf, self.read, self.has_entry) = (Some(leaf), 0, false);
    }

    pub fn leave(&mut self) {
        (self.leaf, self.has_entry) = (None, false);
    }

    pub fn is_in_leaf(&self) -> bool {
        self.leaf.is_some()
    }

    #[inline]
    pub fn key(&self) -> Option<&[u8]> {
        self.has_entry.then(|| self.decoder.key())
    }

    /// The key and value at the position, which must have an entry.
    #[inline]
    pub fn entry(&self) -> (&[u8], &[u8]) {
        (self.decoder.key(), self.decoder.value())
    }

    #[inline]
    pub fn advance(&mut self) -> Result<()> {
        (self.has_entry, self.is_as_sought) = (false, false);
        if let Some(leaf) = self.leaf.as_deref().filter(|leaf| self.read < leaf.packed.count) {
            self.decoder.step(&leaf.packed.body).ok_or_else(cut_short)?;
            (self.read, self.has_entry) = (self.read + 1, true);
        }
        Ok(())
    }

    /// [`LeafCursor::seek`] for a key that is above the last one sought.
    #[inline]
    pub fn seek_onward(&mut self, key: &[u8]) -> Result<()> {
        if self.is_as_sought && self.key().is_none_or(|own| !is_less(own, key)) { Ok(()) } else { self.seek(key) }
    }

    /// Moves to the first entry whose key is not below `key`.
    pub fn seek(&mut self, key: &[u8]) -> Result<()> {
        let Some(leaf) = self.leaf.as_deref().filter(|leaf| leaf.packed.count > 0) else { return Ok(()) };
        let is_ahead = self.read > 0 && is_less(self.decoder.key(), key);
        let restarts = leaf.restarts(!is_ahead)?;
        (self.has_entry, self.is_as_sought) = (false, true);
        if let Some(restarts) = restarts {
            let restart = restarts.entries.search(key).saturating_sub(1);
            if !is_ahead || self.read <= restart * RESTART_INTERVAL {
                self.decoder.resume(restarts.entries.get(restart), restarts.positions[restart]);
                self.read = restart * RESTART_INTERVAL + 1;
            }
        } else if !is_ahead {
            self.read = 0;
            self.decoder.restart(&leaf.packed);
            self.decoder.step(&leaf.packed.body).ok_or_else(cut_short)?;
            self.read = 1;
        }
        let left = leaf.packed.count - std::mem::take(&mut self.read);
        let steps = decode_to(&mut self.decoder, &leaf.packed.body, left, key).ok_or_else(cut_short)?;
        (self.read, self.has_entry) = (leaf.packed.count - left + steps.min(left), steps <= left);
        if steps > RESTART_INTERVAL {
            leaf.was_searched.store(true, Relaxed);
        }
        Ok(())
    }
}

/// Steps until the decoder's key is not below `wanted`, and counts the steps: one more than `left` if they run out.
#[inline(never)]
fn decode_to(decoder: &mut Decoder, body: &[u8], left: usize, wanted: &[u8]) -> Option<usize> {
    let mut steps = 0;
    loop {
        let matched = shared_prefix(decoder.key(), wanted);
        if decoder.key().get(matched) >= wanted.get(matched) {
            return Some(steps);
        }
        // The last key was too low at byte `matched`. So is any key that shares that byte with it.
        loop {
            steps += 1;
            if steps > left {
                return Some(steps);
            } else if decoder.step(body)? <= matched {
                break;
            }
        }
    }
}
