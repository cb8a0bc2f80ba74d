//! What a key adds to an assert: at most one statement for each key at each instant.

use smallvec::SmallVec;
use whilom_core::{Interval, Result, Time, Validity};

use super::survey::{Survey, end_of};
use crate::When;

/// One of the intervals that a write gives a keyed tuple.
#[derive(Clone, Copy)]
pub struct Given {
    pub span: Interval,
    /// Whether the write left out the end, so that `span` runs up to the key's next start.
    pub is_open: bool,
}

/// What a write says of one tuple, which makes at most one statement.
pub struct Claim<'a> {
    pub key: &'a [u8],
    pub tuple: &'a [u8],
    /// Sorted by start. There is at least one.
    pub given: &'a [Given],
    /// Whether the write names no time.
    pub is_unnamed: bool,
}

/// Where a claim's instants go.
pub enum Outcome {
    /// To this live statement, which may have had them all.
    Joins(u64),
    /// To a new statement. It leaves out those at which another has the same values.
    New(Validity),
}

/// The part of a live statement's interval that lies within a claim.
struct Piece {
    span: Interval,
    id: u64,
    /// Whether the statement has the claim's values.
    is_same: bool,
    /// Whether the interval starts where the piece does.
    is_first: bool,
    /// Whether the interval has no end.
    is_endless: bool,
}

impl Survey<'_, '_> {
    /// Takes in a claim. Those of one key must come in order of start, and share no instant.
    pub fn keyed(&mut self, claim: &Claim) -> Result<Outcome> {
        let valid: Validity = claim.given.iter().map(|given| given.span).collect();
        let pieces = self.pieces(claim, &valid)?;
        for piece in pieces.iter().filter(|piece| !piece.is_same) {
            if claim.is_unnamed {
                self.writer.check_not_dated(self.place, &self.writer.live(piece.id)?, When::UNNAMED)?;
            }
            self.revisions.entry(piece.id).or_default().lost.insert(piece.span);
        }
        self.check_open_ends(claim, &pieces)?;
        let (same, end) = (|| pieces.iter().filter(|piece| piece.is_same), end_of(&valid));
        if end != Time::INF && !claim.given.iter().any(|given| given.is_open && given.span.to == end) {
            let is_restated = |piece: &Piece| {
                piece.is_first && claim.given.binary_search_by_key(&piece.span.from, |given| given.span.from).is_ok()
            };
            for id in same().filter(|piece| piece.is_endless && piece.span.to == end).map(|piece| piece.id) {
                if self.is_earlier(id) && same().any(|piece| piece.id == id && is_restated(piece)) {
                    self.close(id, end);
                }
            }
        }
        let rest = valid.subtract(&same().map(|piece| piece.span).collect());
        let Some(holder) = same().find(|piece| piece.span.from == claim.given[0].span.from) else {
            return Ok(Outcome::New(rest));
        };
        self.extend(holder.id, &rest);
        Ok(Outcome::Joins(holder.id))
    }

    /// What the key's statements hold of `valid` once the earlier claims have had their way, in order of start.
    fn pieces(&mut self, claim: &Claim, valid: &Validity) -> Result<SmallVec<[Piece; 2]>> {
        let (mut pieces, nothing) = (SmallVec::<[Piece; 2]>::new(), Validity::default());
        for &window in valid.intervals() {
            self.finder.find(claim.key, window, |hit| {
                let (id, is_same) = (hit.id, *hit.joined() == *claim.tuple);
                let lost = self.revisions.get(&id).map_or(&nothing, |revision| &revision.lost);
                hit.spans.each(|own| {
                    let shared = own.intersect(window);
                    for span in shared.gaps(lost.overlapping(shared).iter().copied()) {
                        let is_first = span.from == own.from || lost.contains(Time(span.from.0 - 1));
                        pieces.push(Piece { span, id, is_same, is_first, is_endless: own.to == Time::INF });
                    }
                })
            })?;
        }
        pieces.sort_unstable_by_key(|piece| (piece.span.from, piece.id));
        Ok(pieces)
    }

    /// Refuses an interval with no end that starts inside one which ends with nothing after it.
    fn check_open_ends(&self, claim: &Claim, pieces: &[Piece]) -> Result<()> {
        let (mut started, mut longest) = (pieces.iter().peekable(), None::<&Piece>);
        for Given { span, .. } in claim.given.iter().filter(|given| given.is_open) {
            while let Some(piece) = started.next_if(|piece| piece.span.from <= span.from) {
                longest = longest.filter(|longest| longest.span.to >= piece.span.to).or(Some(piece));
            }
            if let Some(&Piece { id, span: Interval { to: end, .. }, .. }) = longest
                && span.from < end
                && end < span.to
                && pieces.binary_search_by_key(&end, |piece| piece.span.from).is_err()
            {
                return self.refuse_revival(id, end);
            }
        }
        Ok(())
    }
}
