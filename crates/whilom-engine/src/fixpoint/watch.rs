//! Notices that a closure is costly, and looks whether classes would spare that cost.
//!
//! Classes take a pass over every link. So nothing is done until a closure has cost many times that, or a sample of
//! its base shows that it will. If the classes are then large, the evaluation stops, and goes on with a condensed plan.
//! If they are not, it simply goes on, and has lost no work.

use std::sync::Arc;

use whilom_core::{Error, ErrorCode, Result, Rows};
use whilom_plan::{RelationRef, Rule};

use super::scope::Scope;
use crate::context::Context;
use crate::data::relation::Relation;
use crate::planner::Catalog;

/// Watches one run of a recursion that derives a closure.
pub(super) struct Watch<'t> {
    /// A position in the plan's closures.
    closure: usize,
    rule: &'t Rule,
    /// The count of work from which the closure's cost is measured.
    began: usize,
}

impl<'t> Watch<'t> {
    /// `None` if the rules derive no closure, or if its classes have been looked at. A partition cannot load them.
    pub fn new(rules: &[(usize, &'t Rule)], scope: &Scope) -> Option<Self> {
        let (closure, rule) = rules.iter().find_map(|&(_, rule)| Some((rule.closure?, rule)))?;
        let (context, classes) = (scope.context, scope.context.plan.closures.get(closure)?.classes);
        let is_open = context.loaded[classes].get().is_none() || context.costly_closure.get().is_some();
        (is_open && scope.demand.is_some()).then(|| Self { closure, rule, began: context.work.done() })
    }

    /// Runs a sample of the base. A class that is large enough to matter is likely to have one of its rows.
    pub fn sample<'a>(
        &self,
        scope: &mut Scope<'_, 'a>,
        base: &[Vec<Arc<Rows>>],
        iterate: impl FnOnce(&mut Scope<'_, 'a>, &[Vec<Arc<Rows>>]) -> Result<()>,
    ) -> Result<()> {
        let rows: usize = base.iter().flatten().map(|chunk| chunk.len).sum();
        if rows < scope.tuning().sample_from {
            return Ok(());
        }
        let (stride, mut skipped) = (4 * rows.isqrt(), 0);
        let mut some_of = |chunk: &Arc<Rows>| {
            let picked = Vec::from_iter((skipped..chunk.len).step_by(stride).map(|row| row as u32));
            skipped = skipped + picked.len() * stride - chunk.len;
            Some(Arc::new(chunk.select(&picked))).filter(|rows| rows.len > 0)
        };
        let sample = Vec::from_iter(base.iter().map(|chunks| chunks.iter().filter_map(&mut some_of).collect()));
        let (context, allowance) = (scope.context, self.allowance(scope, rows, scope.tuning().work_per_link));
        match context.work.within(allowance / rows * rows.div_ceil(stride), || iterate(scope, &sample))? {
            Some(()) => Ok(()),
            None => self.look_at_classes(scope, allowance),
        }
    }

    /// To be called before each round.
    pub fn round(&mut self, scope: &mut Scope) -> Result<()> {
        let work = scope.context.work.done().saturating_sub(self.began);
        let (tuning, links) = (scope.tuning(), scope.context.plan.closures[self.closure].links);
        let per_link =
            if scope.context.estimates[links].timed { tuning.timed_work_per_link } else { tuning.work_per_link };
        if work >= tuning.classes_from && work >= self.allowance(scope, 0, per_link) {
            self.look_at_classes(scope, work)?;
            self.began = scope.context.work.done();
        }
        stop_if_chosen(scope.context)
    }

    /// How much work a closure may take before its classes are looked at.
    fn allowance(&self, scope: &Scope, base_rows: usize, per_link: usize) -> usize {
        let (links, tuning) = (scope.context.plan.closures[self.closure].links, scope.tuning());
        // Where the rule's inputs are loaded, their sizes are better than an estimate.
        let inputs = self.rule.atoms().map(|atom| atom.relation).filter(|input| input.id().is_some());
        let links = inputs.chain([RelationRef::Plan(links)]).map(|input| scope.rows(input)).fold(base_rows, usize::max);
        links.saturating_mul(per_link).saturating_add(tuning.classes_from)
    }

    /// Stops the evaluation if classes would help.
    fn look_at_classes(&self, scope: &mut Scope, budget: usize) -> Result<()> {
        let (context, tuning) = (scope.context, scope.tuning());
        let closure = &context.plan.closures[self.closure];
        if context.loaded[closure.classes].get().is_some() {
            return stop_if_chosen(context);
        }
        // Errors are ignored, as all the links may be endless where a walk is not. If the call must stop, `spend` fails.
        let links = context.work.within(budget.max(tuning.links_budget), || scope.demand().load(closure.links));
        if !matches!(links, Ok(Some(_))) {
            return context.spend(0);
        }
        let classes = scope.demand().load(closure.classes)?;
        if mean_size(&classes)? < tuning.class_size as f64 && !context.plan.asks_only_for_cycles(self.closure) {
            tuning.note("classes too small");
            return Ok(());
        }
        context.costly_closure.get_or_init(|| self.closure);
        stop_if_chosen(context)
    }
}

/// Unwinds the evaluation once the context names a closure. If an attempt catches that, the next round stops again.
fn stop_if_chosen(context: &Context) -> Result<()> {
    match context.costly_closure.get() {
        Some(_) => Err(Error::new(ErrorCode::Limit, "a closure is to be derived by its classes")),
        None => Ok(()),
    }
}

/// The size of a node's class, on average. With time, all that are ever in a class count.
fn mean_size(classes: &Relation) -> Result<f64> {
    let (mut sizes, (chunks, _)) = (Vec::<u32>::new(), classes.any_rows()?);
    for &class in chunks.iter().filter_map(|chunk| chunk.columns.last()).flatten() {
        sizes.resize(sizes.len().max(class as usize + 1), 0);
        sizes[class as usize] += 1;
    }
    Ok(sizes.iter().map(|&size| f64::from(size).powi(2)).sum::<f64>() / classes.len.max(1) as f64)
}
