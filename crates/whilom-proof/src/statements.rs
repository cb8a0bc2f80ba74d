//! The leaves of a proof: the statements that say a fact.

use std::cmp::Reverse;

use foldhash::HashMap;
use whilom_core::Result;

use crate::draft::{Draft, Evidence, unproved};
use crate::instants::Pieces;
use crate::proof::Reason;
use crate::question::Store;

/// Settles every claim that waits for statements. The store is read once for each fact.
pub(crate) fn settle(store: &dyn Store, draft: &mut Draft) -> Result<()> {
    for (fact, claims) in std::mem::take(&mut draft.stated) {
        let statements = store.statements(&fact)?;
        let mut spans = Vec::new();
        for (at, statement) in statements.iter().enumerate() {
            spans.extend(statement.valid.intervals().iter().map(|&span| (span, at)));
        }
        // Where statements overlap, the one that started first vouches for an instant.
        spans.sort_by_key(|&(span, _)| (span.from, Reverse(span.to)));
        let (mut pieces, mut steps) = (Pieces::default(), HashMap::default());
        spans.into_iter().for_each(|(span, at)| pieces.fill(span, at));
        for (claim, during, evidence) in claims {
            if statements.is_empty() && (fact.relation.starts_with("sys_") || whilom_lang::is_search(&fact.relation)) {
                draft.add_step(claim, during, Reason::System { fact: fact.clone() })?;
                continue;
            }
            let named = match evidence {
                Evidence::Statement(id) => statements.binary_search_by_key(&id, |statement| statement.id).ok(),
                Evidence::Any | Evidence::Statements => None,
            };
            let parts = named.map_or_else(|| pieces.within(during).collect(), |at| vec![(during, at)]);
            if during.gaps(parts.iter().map(|part| part.0)).next().is_some() {
                return Err(unproved(fact));
            }
            for (part, at) in parts {
                if let Some(&step) = steps.get(&(part, at)) {
                    draft.add_premise(claim, step);
                } else {
                    let reason = Reason::Statement { fact: fact.clone(), statement: statements[at].clone() };
                    steps.insert((part, at), draft.add_step(claim, part, reason)?);
                }
            }
        }
    }
    Ok(())
}
