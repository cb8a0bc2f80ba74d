//! The order in which triple patterns are written in a goal.
//!
//! The engine orders joins by its estimates, and takes the earlier of two that tie. Imported triples are all one relation,
//! so most of their patterns do tie.

use foldhash::HashSet;
use oxrdf::vocab::rdf;
use spargebra::term::{NamedNodePattern, TermPattern, TriplePattern};

/// No goal has more patterns than this, so more need no order.
const MOST_PATTERNS: usize = 256;

/// Each pattern after those that bind its ends, starting from a constant. A class comes as late as it can, since it
/// tends to have many more members than any other object has subjects.
pub(super) fn selective_first(
    patterns: &[TriplePattern],
    is_fixed: impl Fn(&TermPattern) -> bool,
) -> Vec<&TriplePattern> {
    let (mut pending, mut ordered, mut bound) = (Vec::from_iter(patterns), Vec::new(), HashSet::default());
    while (1..=MOST_PATTERNS).contains(&pending.len()) {
        let cost = |triple: &TriplePattern| {
            let ends = [&triple.subject, &triple.object];
            let is_class = matches!(&triple.predicate, NamedNodePattern::NamedNode(iri) if *iri == rdf::TYPE);
            let is_joined = ends.iter().any(|end| bound.contains(end));
            match ends.map(|end| is_fixed(end) || bound.contains(end)) {
                [true, true] => 0,
                [true, false] => 1,
                [false, true] if is_joined => 2,
                [false, true] if !is_class => 3,
                [false, true] => 4,
                [false, false] => 5,
            }
        };
        let next = pending.remove((0..pending.len()).min_by_key(|&at| cost(pending[at])).unwrap_or(0));
        bound.extend([&next.subject, &next.object].into_iter().filter(|end| !is_fixed(end)));
        ordered.push(next);
    }
    [ordered, pending].concat()
}
