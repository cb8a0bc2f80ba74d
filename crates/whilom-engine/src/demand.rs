//! How a running rule gets the relations of lower strata.

use std::sync::Arc;

use whilom_core::{Result, Rows};
use whilom_plan::RelationId;

use crate::data::index::{Index, IndexSpec};
use crate::data::relation::Relation;
use crate::stage::Probe;

/// Supplies a relation when a rule first needs it: whole, or only for the keys that the rule has bound.
///
/// For `?- person(P), boss(P, B)`, the rule loads `person`, and then requests `boss` for the people that it found.
/// Whether that probes the store, derives `boss` for those keys or derives all of it is up to the implementation.
pub(crate) trait Demand<'a> {
    /// All of a relation. It must be one that needs no keys.
    fn load(&mut self, id: RelationId) -> Result<Arc<Relation<'a>>>;

    /// Whether all of a relation costs less than `keys` more keys of it.
    fn prefers_load(&self, id: RelationId, keys: usize) -> bool;

    /// An index with at least the groups of the request's keys.
    fn fetch(&mut self, request: Request) -> Result<Arc<Index>>;

    /// An index with at least the rows that the probe's search wants for `input`, if reading just those costs less
    /// than a [`Demand::fetch`].
    fn seek(&mut self, probe: &Probe, input: &[&Rows]) -> Result<Option<Arc<Index>>>;

    /// Finds one of several requests to recursions that is cheap to answer, and returns its position. A
    /// [`Demand::fetch`] of it then costs nothing more. Their keys come from `rows` rows, which sets the first budget.
    ///
    /// If the requests are to stored relations, each has one key. It then counts their rows, and fetches none.
    fn cheapest(&mut self, requests: &[Request], rows: usize) -> Result<usize>;
}

/// A request for the rows of a relation that have certain keys.
#[derive(Clone)]
pub(crate) struct Request<'r> {
    pub id: RelationId,
    pub index: &'r IndexSpec,
    /// Values for the index's key columns, sorted and distinct. If they have intervals, the answer need be right only
    /// at those instants.
    pub keys: Rows,
}
