//! Why a fact holds, down to statements, or why it does not.
//!
//! The search goes backward from the fact, one stratum at a time. It rewrites a stratum's rules so that the engine
//! lists their instances, and ranks those of a recursion by depth. It then picks an instance for each fact that the
//! proof needs, and words that instance's literals as steps. It evaluates nothing itself.

mod absence;
mod binding;
mod build;
mod component;
mod descent;
mod draft;
mod evaluator;
mod explain;
mod groups;
mod instances;
mod instants;
mod json;
mod proof;
mod question;
mod statements;
mod table;

use whilom_core::Result;

use component::Component;
use descent::Descent;
use draft::{Draft, Evidence};
use evaluator::Evaluator;
pub use proof::{Bindings, Fact, Failure, Form, MOST_MEMBERS, Obstacle, Proof, Reason, Statement, Step};
pub use question::{Question, Store};

/// Proves all of the fact's validity or, if it has none, finds where each of its rules fails.
pub fn prove(question: &Question, store: &mut dyn Store) -> Result<Proof> {
    let Question { tx, at, asked, rules, ref fact, ref valid, .. } = *question;
    let (mut evaluator, mut draft) = (Evaluator::new(question, store), Draft::new(rules, question.guard));
    let (mut failures, mut other_times) = (Vec::new(), Vec::new());
    if valid.is_empty() {
        failures = absence::failures(&mut evaluator, &mut draft)?;
        other_times = evaluator.store().statements(fact)?;
    }
    for &during in valid.intervals() {
        draft.claim(Draft::ROOT, fact.clone(), during, Evidence::Any)?;
    }
    let mut descent = Descent::new(rules);
    while let Some(strata) = descent.next(&draft) {
        for component in Component::split(&mut evaluator, &strata) {
            explain::settle(&mut evaluator, &mut draft, &component)?;
        }
    }
    statements::settle(evaluator.store(), &mut draft)?;
    let (roots, steps, rules) = draft.finish();
    let (fact, valid, warnings) = (fact.clone(), valid.clone(), Vec::new());
    let is_search = whilom_lang::is_search(&fact.relation);
    let proof = Proof { tx, fact, at, asked, valid, roots, steps, rules, failures, other_times, is_search, warnings };
    Ok(proof.with_plain_names())
}
