//! Recursion through `min` and `max`: the check that a better value never leads to a worse result.
//!
//! The engine forgets a group's value when it finds a better one, and keeps what the old one led to. That gives one
//! answer in any order of evaluation if each rule is *monotone*. So for each value that a rule reads, this supposes that
//! it improves, and requires that the body still holds, the keys stay the same and the head's value gets no worse.

use whilom_core::{Comparison, Function, Place, Predicate, Result};

use super::recursion::{Recursion, refusal};
use super::trend::{Change, Trend};
use super::{shared_by, variables_of, whole};
use crate::checked::{Aggregation, Atom, AtomTime, Body, Expr, Formula, Head, HeadTime, Literal, Rule, Var};

/// The most rules that the `;`s of one are multiplied out to.
const MOST_BRANCHES: usize = 64;

const MAY_WORSEN: &str = "this may get worse when a value that it is computed from improves";
const LIST_MAY_WORSEN: &str = "this list may get worse when the one that it is computed from improves, as where its \
                               first item stays the same and the rest change (a route can instead keep just the step \
                               before, as in `[Arrival, From]`)";

/// An atom that reads the value of a group.
struct Read<'b> {
    literal: &'b Literal,
    /// Whether a greater value is a better one.
    is_greatest: bool,
    /// The variable that takes all of the value.
    whole: Option<Var>,
    /// Those that take its parts, in the order in which they are compared. A value that is no list has one.
    parts: Vec<Option<Var>>,
    /// The `=` that takes the whole apart.
    split_by: Option<&'b Literal>,
}

/// A rule that offers values to groups, and what it does that the whole [`Recursion`] must know of.
pub(super) struct Offer {
    rule: Rule,
    pub appends: bool,
    pub computes: bool,
}

/// A literal or a rule that is not monotone, and why.
type Fault<'b> = (&'b Place, &'static str);

impl Recursion<'_> {
    /// The rules to run in the place of one head of a rule. The recursion must have no totals.
    ///
    /// An aggregating head becomes its keys, a *cause* and its value. The engine numbers the values that it accepts,
    /// and the cause is the number of one that this value was computed from, or 0. The atom that reads that value has
    /// the number as one more argument. A chain of causes that returns to a group shows a negative cycle.
    pub fn offers(&self, rule: &Rule, head: &Head) -> Vec<Rule> {
        let offers = self.checked_offers(rule, head);
        let offers = offers.unwrap_or_else(|_| unreachable!("a recursion is checked as it is made"));
        offers.into_iter().map(|offer| offer.rule).collect()
    }

    pub(super) fn checked_offers(&self, rule: &Rule, head: &Head) -> Result<Vec<Offer>> {
        let is_recursive = rule.body.iter().any(|literal| self.is_read_by(literal));
        let bodies = if is_recursive { self.branches(&rule.body) } else { vec![rule.body.clone()] };
        let offer = |body: Body| {
            let rule = Rule { body, ..rule.clone() };
            self.offer(&rule, head).map_err(|(place, cause)| {
                let cause = format!("{cause}, so its result would depend on the order of evaluation");
                let fix = "use the value only in ways that a better one keeps true, or move this to a rule that \
                           reads the finished relation";
                refusal(&head.relation, place, &cause, fix)
            })
        };
        bodies.into_iter().map(offer).collect()
    }

    /// One body for each side of each `;` that may use a value. Each side can then be judged alone.
    fn branches(&self, body: &Body) -> Vec<Body> {
        let (mut pending, mut done) = (vec![body.clone()], Vec::new());
        while let Some(body) = pending.pop() {
            let matters = |own: &Literal| self.is_read_by(own) || matches!(own.formula, Formula::Compare(..));
            let found = body.iter().enumerate().find_map(|(at, literal)| match &literal.formula {
                Formula::Any(sides) if sides.iter().flatten().any(matters) => Some((at, sides)),
                _ => None,
            });
            match found.filter(|(_, sides)| done.len() + pending.len() + sides.len() <= MOST_BRANCHES) {
                Some((at, sides)) => {
                    pending.extend(sides.iter().rev().map(|side| [&body[..at], side, &body[at + 1..]].concat()));
                }
                None => done.push(body),
            }
        }
        done
    }

    fn offer<'b>(&self, rule: &'b Rule, head: &'b Head) -> Result<Offer, Fault<'b>> {
        let (mut literals, mut offer) = (Vec::new(), rule.clone());
        self.flatten(&rule.body, &mut literals)?;
        let (mut factors, mut causes, mut appends) = (Vec::new(), Vec::new(), false);
        for read in literals.iter().filter_map(|literal| self.read(literal, &literals).transpose()) {
            let read = read?;
            for part in 0..read.parts.len() {
                let suppose = |positive| self.suppose((rule, head), &literals, &read, part, positive);
                let (change, _) = suppose(false).or_else(|_| suppose(true))?;
                factors.extend(change.factors);
                appends |= change.appends;
            }
            // Causes serve to find a cycle that improves a value for ever. A recursion that only copies values has no
            // such cycle, and one through a cap may settle, so neither records them.
            let value = head.extreme().and_then(|(_, own)| own.value.as_ref());
            let is_handed_on = read.whole.is_some() && value.and_then(Expr::as_var) == read.whole;
            let is_strict = self
                .suppose((rule, head), &literals, &read, 0, true)
                .is_ok_and(|(_, trend)| matches!(trend, Trend::Moves { strictly: true, .. }));
            if let Some(at) = rule.body.iter().position(|own| std::ptr::eq(own, read.literal))
                && let Literal { formula: Formula::Atom(atom @ Atom { time: AtomTime::Same, .. }), shares, .. } =
                    &mut offer.body[at]
                && is_strict
                && (self.computes || !is_handed_on)
                && !matches!(head.time, HeadTime::Throughout(..))
            {
                shares.push(offer.variables.len());
                atom.arguments.push(Some(causes.push_mut(Expr::Var(offer.variables.len())).clone()));
                offer.variables.push("_".into());
            }
        }
        let bound = shared_by(&rule.body);
        for (factor, strictly) in factors {
            if !variables_of(factor).iter().all(|var| bound.contains(var)) {
                return Err((&rule.place, "a factor that may be negative stands inside a `;`"));
            }
            let test = Formula::Test(Predicate::KeepsOrder { strictly }, vec![factor.clone()]);
            if !offer.body.iter().any(|own| own.formula == test) {
                offer.body.push(Literal::new(test, &rule.place));
            }
        }
        let computes = !causes.is_empty();
        let Some((_, aggregate)) = head.extreme() else {
            return Ok(Offer { rule: offer.with_head(head), appends, computes });
        };
        // Of several causes, the latest is the one that has just improved.
        let cause = causes.into_iter().reduce(|a, b| Expr::Apply(Function::Max, vec![a, b])).unwrap_or(whole(0));
        let keys = head.keys().into_iter().map(|column| head.arguments[column].clone());
        let rule = offer.offering(head, keys.chain([cause]).chain(aggregate.value.clone()).collect());
        Ok(Offer { rule, appends, computes })
    }

    /// Lists the literals of a body, with those inside each `past`, `future`, `ever` or `;` that reads the recursion.
    fn flatten<'b>(&self, body: &'b Body, literals: &mut Vec<&'b Literal>) -> Result<(), Fault<'b>> {
        for literal in body {
            match &literal.formula {
                Formula::Ever(_) | Formula::Sometime(..) | Formula::Any(_) if self.is_read_by(literal) => {
                    literal.formula.bodies().try_for_each(|inner| self.flatten(inner, literals))?;
                }
                formula if formula.bodies().flatten().any(|inner| self.reads_value(inner)) => {
                    return Err((&literal.place, "this reads a value throughout a time in which it may improve"));
                }
                _ => literals.push(literal),
            }
        }
        Ok(())
    }

    /// What a literal matches with the value of a group, and whether a greater one is better.
    fn value_in<'b>(&self, literal: &'b Literal) -> Option<(&'b Expr, bool)> {
        let (atom, relation) = self.atom(literal)?;
        let (column, aggregate) = relation.head.extreme()?;
        Some((atom.arguments.get(column)?.as_ref()?, aggregate.function == Aggregation::Max))
    }

    fn reads_value(&self, literal: &Literal) -> bool {
        self.value_in(literal).is_some() || literal.formula.bodies().flatten().any(|inner| self.reads_value(inner))
    }

    fn read<'b>(&self, literal: &'b Literal, all: &[&'b Literal]) -> Result<Option<Read<'b>>, Fault<'b>> {
        let Some((value, is_greatest)) = self.value_in(literal) else { return Ok(None) };
        let whole = value.as_var();
        let split = all.iter().find_map(|&own| {
            let Formula::Compare(Comparison::Equal, left, right) = &own.formula else { return None };
            let splits = |(side, pattern): &(&Expr, &Expr)| {
                *side == value && whole.is_some() && pattern.is_pattern() && pattern.as_var().is_none()
            };
            [(left, right), (right, left)].into_iter().find(splits).map(|(_, pattern)| (own, pattern))
        });
        let mut parts = Vec::new();
        if !take_apart(split.map_or(value, |(_, pattern)| pattern), &mut parts) {
            return Err((&literal.place, "this asks for one certain value, which a better one would not match"));
        }
        Ok(Some(Read { literal, is_greatest, whole, parts, split_by: split.map(|(own, _)| own) }))
    }

    /// Supposes that a value improves in one part. The parts before that stay, and those after it may do anything.
    /// Returns the change and the trend of the head's value.
    fn suppose<'b>(
        &self,
        (rule, head): (&'b Rule, &'b Head),
        literals: &[&'b Literal],
        read: &Read<'b>,
        part: usize,
        are_factors_positive: bool,
    ) -> Result<(Change<'b>, Trend), Fault<'b>> {
        let trends = vec![Trend::Same; rule.variables.len()];
        let mut change = Change { trends, factors: Vec::new(), are_factors_positive, appends: false };
        read.parts[part + 1..].iter().flatten().for_each(|&var| change.trends[var] = Trend::Unknown);
        for var in read.parts[part].into_iter().chain(read.whole) {
            change.trends[var] = Trend::Moves { up: read.is_greatest, strictly: true };
        }
        let is_own = |literal: &Literal| read.split_by.is_some_and(|own| std::ptr::eq(own, literal));
        let mut others = Vec::from_iter(literals.iter().copied().filter(|literal| !is_own(literal)));
        let mut assignments = Vec::new();
        while let Some((at, (var, value))) =
            others.iter().enumerate().find_map(|(at, literal)| Some((at, assignment(literal, &mut change)?)))
        {
            change.trends[var] = change.of(value);
            assignments.push((others.remove(at), var, value));
        }
        const MAY_FAIL: &str = "this may stop holding when a value improves";
        if let Some((literal, ..)) = assignments.iter().find(|(_, var, value)| change.of(value) != change.trends[*var])
        {
            return Err((&literal.place, MAY_FAIL));
        }
        for literal in others {
            let own_value = self.value_in(literal).filter(|_| std::ptr::eq(literal, read.literal));
            let still_holds = match &literal.formula {
                formula if let Some((value, _)) = own_value => {
                    formula.expressions().all(|own| std::ptr::eq(own, value) || change.of(own) == Trend::Same)
                }
                _ => keeps(literal, true, &mut change),
            };
            if !still_holds {
                return Err((&literal.place, MAY_FAIL));
            }
        }
        let mut fixed = head.keys().into_iter().map(|column| &head.arguments[column]).chain(head.time.expressions());
        if fixed.any(|argument| change.of(argument) != Trend::Same) {
            return Err((&rule.place, "this head has a value that may yet improve, outside any `min` or `max`"));
        }
        let Some((_, aggregate)) = head.extreme() else { return Ok((change, Trend::Same)) };
        let trend = aggregate.value.as_ref().map_or(Trend::Same, |value| change.of(value));
        if !trend.keeps_to(aggregate.function == Aggregation::Max) {
            let is_list = matches!(aggregate.value, Some(Expr::Apply(Function::List, _)));
            return Err((
                &aggregate.place,
                if is_list && part == 0 && read.parts.len() > 1 { LIST_MAY_WORSEN } else { MAY_WORSEN },
            ));
        }
        Ok((change, trend))
    }
}

/// Lists the variables and blanks of a pattern. Returns false if it has anything else, or a variable twice.
fn take_apart(pattern: &Expr, parts: &mut Vec<Option<Var>>) -> bool {
    match pattern {
        Expr::Apply(Function::List, items) => !items.is_empty() && items.iter().all(|item| take_apart(item, parts)),
        Expr::Var(var) if parts.contains(&Some(*var)) => false,
        leaf => {
            parts.push(leaf.as_var());
            leaf.is_pattern()
        }
    }
}

/// If a literal gives a changing value to a variable that was not yet known to change, those two.
fn assignment<'b>(literal: &'b Literal, change: &mut Change<'b>) -> Option<(Var, &'b Expr)> {
    let Formula::Compare(Comparison::Equal, left, right) = &literal.formula else { return None };
    [(left, right), (right, left)].into_iter().find_map(|(side, value)| {
        let var = side.as_var().filter(|var| change.trends[*var] == Trend::Same)?;
        (!variables_of(value).contains(&var) && change.of(value) != Trend::Same).then_some((var, value))
    })
}

/// Whether a literal that held still does; or with `holds` false, whether one that did not still does not.
fn keeps<'b>(literal: &'b Literal, holds: bool, change: &mut Change<'b>) -> bool {
    match &literal.formula {
        _ if literal.shares.iter().all(|&var| change.trends[var] == Trend::Same) => true,
        Formula::Compare(how, left, right) => change.keeps(if holds { *how } else { how.mirrored() }, left, right),
        Formula::Not(body) => body.iter().all(|inner| keeps(inner, !holds, change)),
        Formula::Any(sides) => sides.iter().flatten().all(|inner| keeps(inner, holds, change)),
        _ => false,
    }
}
