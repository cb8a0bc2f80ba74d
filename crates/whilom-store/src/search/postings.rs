//! The statements that have a term, as blocks of bytes. `lat.md/search.md` gives the format.

use std::ops::Range;

use smallvec::SmallVec;
use whilom_core::Result;
use whilom_tree::bytes::{Put, Reader, damaged};

/// The most postings in a block. A search skips whole blocks, and a retraction rewrites them.
pub const BLOCK_POSTINGS: usize = if cfg!(test) { 4 } else { 256 };

/// That a statement has a term.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Posting {
    pub id: u64,
    /// How often it has the term.
    pub count: u32,
    /// How many words it has in all.
    pub length: u32,
}

/// How many statements there are, and how many words they have together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub statements: u64,
    pub words: u64,
}

impl Totals {
    pub fn of(postings: &[Posting]) -> Self {
        Self { statements: postings.len() as u64, words: postings.iter().map(|own| u64::from(own.length)).sum() }
    }

    pub fn plus(self, more: Self) -> Self {
        Self { statements: self.statements.wrapping_add(more.statements), words: self.words.wrapping_add(more.words) }
    }

    pub fn minus(self, less: Self) -> Self {
        Self { statements: self.statements.wrapping_sub(less.statements), words: self.words.wrapping_sub(less.words) }
    }
}

#[inline]
fn put_frequency(out: &mut Vec<u8>, Posting { count, length, .. }: Posting) {
    out.varint(u64::from(length) << 1 | u64::from(count > 1));
    if count > 1 {
        out.varint(count.into());
    }
}

/// A count and a length.
#[inline]
fn read_frequency(bytes: &mut Reader) -> Result<(u32, u32)> {
    let first = bytes.varint()?;
    Ok((if first & 1 == 0 { 1 } else { bytes.varint()? as u32 }, (first >> 1) as u32))
}

/// Appends the block of some postings, whose ids ascend. Its key has the last id.
pub fn put_block(out: &mut Vec<u8>, postings: &[Posting]) {
    out.varint(postings.len() as u64);
    if let [first, .., last] = postings {
        let peaks = peaks(postings);
        [last.id - first.id, Totals::of(postings).words, peaks.len() as u64].into_iter().for_each(|n| out.varint(n));
        peaks.into_iter().for_each(|peak| put_frequency(out, peak));
    }
    postings.iter().take(1).for_each(|first| put_frequency(out, *first));
    for [before, posting] in postings.array_windows() {
        out.varint(posting.id - before.id);
        put_frequency(out, *posting);
    }
}

/// The postings that no other beats both in count and in brevity. Whatever the totals, one of them scores the most.
fn peaks(postings: &[Posting]) -> SmallVec<[Posting; 4]> {
    let (mut peaks, covers) = (SmallVec::new(), |a: &Posting, b: &Posting| a.count >= b.count && a.length <= b.length);
    for posting in postings {
        if !peaks.iter().any(|peak| covers(peak, posting)) {
            peaks.retain(|peak| !covers(posting, peak));
            peaks.push(*posting);
        }
    }
    peaks
}

/// What is known of a block without reading its postings.
#[derive(Clone, Debug)]
pub struct Block {
    pub first: u64,
    pub last: u64,
    /// Where its peaks are in the list's bytes, and where its postings are.
    peaks: Range<usize>,
    postings: Range<usize>,
}

/// The blocks of one term, in order of id.
#[derive(Default)]
pub struct List {
    pub blocks: Vec<Block>,
    pub totals: Totals,
    bytes: Vec<u8>,
}

impl List {
    /// The list of some postings, whose ids ascend.
    pub fn of(postings: &[Posting]) -> Result<Self> {
        let mut list = Self::default();
        list.extend(postings).map(|()| list)
    }

    /// Adds postings with later ids.
    pub fn extend(&mut self, postings: &[Posting]) -> Result<()> {
        let mut block = Vec::new();
        postings.chunks(BLOCK_POSTINGS).try_for_each(|some| {
            block.clear();
            put_block(&mut block, some);
            self.push(some[some.len() - 1].id, &block)
        })
    }

    /// Adds a block with later ids, of which `last` is the greatest.
    pub fn push(&mut self, last: u64, block: &[u8]) -> Result<()> {
        let (mut rest, end) = (Reader(block), self.bytes.len() + block.len());
        let statements = rest.varint()?;
        let (span, words, peaks) = match statements {
            1 => (0, read_frequency(&mut Reader(rest.0))?.1.into(), 0),
            _ => (rest.varint()?, rest.varint()?, rest.varint()?),
        };
        let start = end - rest.0.len();
        (0..peaks).try_for_each(|_| read_frequency(&mut rest).map(drop))?;
        let postings = end - rest.0.len()..end;
        let first = last.checked_sub(span).filter(|first| self.blocks.last().is_none_or(|own| own.last < *first));
        let first = first.ok_or_else(|| damaged("its search index is out of order"))?;
        // A lone posting is its own peak.
        let peaks = if statements == 1 { postings.clone() } else { start..postings.start };
        self.blocks.push(Block { first, last, peaks, postings });
        self.totals = self.totals.plus(Totals { statements, words });
        self.bytes.extend_from_slice(block);
        Ok(())
    }

    /// The greatest `score` of a count and a length that any posting of a block has.
    #[inline]
    pub fn peak(&self, block: &Block, score: impl Fn(u32, u32) -> u64) -> Result<u64> {
        let (mut bytes, mut most) = (Reader(&self.bytes[block.peaks.clone()]), 0);
        while !bytes.0.is_empty() {
            most = read_frequency(&mut bytes).map(|(count, length)| score(count, length))?.max(most);
        }
        Ok(most)
    }

    /// Visits the postings of one of its blocks.
    #[inline]
    pub fn each(&self, block: &Block, mut visit: impl FnMut(Posting)) -> Result<()> {
        let (mut bytes, mut id) = (Reader(&self.bytes[block.postings.clone()]), block.first);
        loop {
            let (count, length) = read_frequency(&mut bytes)?;
            visit(Posting { id, count, length });
            if bytes.0.is_empty() {
                return if id == block.last { Ok(()) } else { Err(damaged("its search index has a wrong id")) };
            }
            id = id.saturating_add(bytes.varint()?.max(1));
        }
    }

    /// About how much memory it fills.
    pub fn footprint(&self) -> usize {
        self.bytes.capacity() + self.blocks.capacity() * size_of::<Block>()
    }
}

/// The postings of the block whose last id is `last`.
pub fn read_block(last: u64, block: &[u8]) -> Result<Vec<Posting>> {
    let (mut list, mut postings) = (List::default(), Vec::new());
    list.push(last, block)?;
    list.each(&list.blocks[0], |posting| postings.push(posting)).map(|()| postings)
}
