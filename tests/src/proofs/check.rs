//! Checks a proof step by step: each must follow from its own premises by the oracle's definitions.
//!
//! Only what no premise can show is asked of the oracle's model: tests, negations, aggregates and an episode's ends.

use std::collections::{BTreeMap, BTreeSet};

use whilom::Interval;
use whilom::why::{Bindings, Failure, Obstacle, Proof, Reason, Step};

use crate::Tally;
use crate::compare::product::row;
use crate::oracle::arithmetic;
use crate::oracle::calendar::period;
use crate::oracle::instants::{Instants, Window};
use crate::oracle::ranking;
use crate::oracle::syntax::{Atom, Expr, Formula, Head, Rule, Suffix, Var};
use crate::oracle::value::{Tuple, Value};
use crate::oracle::world::{Rows, World};

pub struct Stated {
    pub relation: String,
    pub tuple: Tuple,
    pub valid: Instants,
    pub tx: Value,
    pub copy: u32,
}

pub struct Checker {
    pub world: World,
    pub rules: Vec<Rule>,
    pub statements: BTreeMap<u64, Stated>,
}

type Bound = BTreeMap<Var, Value>;
type Checked = Result<(), String>;

fn require(holds: bool, fault: &str) -> Checked {
    if holds { Ok(()) } else { Err(fault.to_owned()) }
}

fn instants(spans: &[Interval]) -> Instants {
    spans.iter().fold(Instants::NEVER, |all, span| all.or(&Instants::between(span.from.0, span.to.0)))
}

fn covers(shown: &Instants, span: Interval) -> bool {
    !span.is_empty() && instants(&[span]).without(shown).is_empty()
}

fn tuple(values: &[whilom::Value]) -> Tuple {
    row(values, &[]).0
}

fn bound(bindings: &Bindings) -> Bound {
    // A failure also shows the results of a head's aggregates, each under its text.
    let variables = bindings.iter().filter(|(name, _)| !name.contains('('));
    variables.map(|(name, value)| (Var::named(name), tuple(std::slice::from_ref(value)).remove(0))).collect()
}

/// The head with `_` in each column that has an aggregate.
fn keyed(head: &Head) -> Head {
    let key = |own: &Expr| if own.aggregates().is_empty() { own.clone() } else { Expr::Wild };
    head.with_arguments(head.atom.arguments.iter().map(key).collect())
}

/// The head that one binding concludes by itself, unless it takes a whole group. One binding shows a `min` or a `max`.
fn single(head: &Head) -> Option<Head> {
    let argument = |own: &Expr| match own.as_aggregate() {
        Some(("min" | "max", value)) if head.aggregates().len() == 1 => value.cloned(),
        _ => own.aggregates().is_empty().then(|| own.clone()),
    };
    Some(head.with_arguments(head.atom.arguments.iter().map(argument).collect::<Option<_>>()?))
}

/// Whether a text is the printed form of something, whatever encloses it.
fn spells(text: &str, printed: &impl ToString) -> bool {
    let bare =
        |text: &str| text.trim_start_matches("extend ").replace(['(', ')', ' '], "").trim_end_matches('.').to_owned();
    bare(text) == bare(&printed.to_string())
}

fn conjuncts(formula: &Formula) -> Vec<&Formula> {
    if let Formula::And(parts) = formula { parts.iter().flat_map(conjuncts).collect() } else { vec![formula] }
}

fn equal(left: Expr, right: Expr) -> Formula {
    Formula::Test("=".into(), vec![left, right])
}

/// From a head's instants to its body's.
fn backward(head: &Head, concluded: &Instants) -> Instants {
    head.throughout.map_or(concluded.clone(), |window| concluded.sometime(window))
}

impl Checker {
    /// `valid` is when the fact holds.
    pub fn check(&mut self, proof: &Proof, valid: &Instants) -> Checked {
        let valid = valid.and(&instants(&[proof.asked]));
        require(instants(proof.valid.intervals()) == valid, "the verdict is wrong")?;
        let roots: Vec<_> = proof.roots.iter().map(|&root| &proof.steps[root]).collect();
        require(roots.iter().all(|root| root.reason.fact() == Some(&proof.fact)), "a root is about another fact")?;
        require(instants(&Vec::from_iter(roots.iter().map(|root| root.during))) == valid, "the roots leave a gap")?;
        let mut cited: BTreeSet<_> = proof.roots.iter().copied().collect();
        let mut reading = Reading { checker: self, proof, accepted: BTreeSet::new() };
        for (at, step) in proof.steps.iter().enumerate() {
            require(step.premises.iter().all(|&premise| premise > at), "a step may rest on itself")?;
            cited.extend(&step.premises);
        }
        for (at, step) in proof.steps.iter().enumerate() {
            reading.fact(at, step).map_err(|fault| format!("step {at}: {fault}"))?;
            require(reading.accepted.contains(&at), &format!("step {at} does not follow"))?;
        }
        require(cited.len() == proof.steps.len(), "a step is of no use")?;
        if valid.is_empty() { self.absence(proof) } else { Ok(()) }
    }

    /// The rows of some formulas under a binding, unless the oracle cannot say.
    fn rows(&mut self, formulas: &[&Formula], bound: &Bound) -> Option<Rows> {
        let given = bound.iter().map(|(&var, value)| equal(Expr::Var(var), Expr::Const(value.clone())));
        let goal = Formula::And(given.chain(formulas.iter().copied().cloned()).collect());
        self.world.ask(&goal, &Instants::ALWAYS).ok().map(|expected| expected.rows)
    }

    fn when(&mut self, formulas: &[&Formula], bound: &Bound) -> Option<Instants> {
        Some(self.rows(formulas, bound)?.values().fold(Instants::NEVER, |all, when| all.or(when)))
    }

    fn value(&mut self, expression: &Expr, bound: &Bound) -> Option<Value> {
        match expression {
            Expr::Var(var) => bound.get(var).cloned(),
            Expr::Const(value) => Some(value.clone()),
            _ => {
                let used = expression.vars().into_iter().filter_map(|var| Some((var, bound.get(&var)?.clone())));
                let named = equal(Expr::Var(Var::named("Result")), expression.clone());
                self.rows(&[&named], &used.collect())?.into_keys().next()?.pop()
            }
        }
    }

    fn time(&mut self, expression: &Expr, bound: &Bound) -> Option<i64> {
        if let Value::Time(time) = self.value(expression, bound)? { Some(time) } else { None }
    }

    fn matches(&mut self, atom: &Atom, bound: &Bound, fact: &whilom::why::Fact) -> bool {
        *fact.relation == atom.relation && self.all_fit(&atom.arguments, bound, tuple(&fact.values))
    }

    fn all_fit(&mut self, terms: &[Expr], bound: &Bound, values: Tuple) -> bool {
        terms.len() == values.len()
            && terms.iter().zip(values).all(|(term, value)| match (term.items(), value) {
                (Some(items), Value::List(values)) => self.all_fit(items, bound, values),
                (_, value) => *term == Expr::Wild || self.value(term, bound) == Some(value),
            })
    }

    /// When a head holds, if its body does at `body`.
    fn concluded(&mut self, head: &Head, bound: &Bound, body: &Instants) -> Option<Instants> {
        let mut end = |end: &Option<Expr>, open| end.as_ref().map_or(Some(open), |end| self.time(end, bound));
        Some(match (&head.atom.suffix, head.throughout) {
            (_, Some(window)) => body.sometime(Window { sign: -window.sign, ..window }),
            (Suffix::None, _) => body.clone(),
            (Suffix::Span(from, to), _) => body.and(&Instants::between(end(from, i64::MIN)?, end(to, i64::MAX)?)),
            (Suffix::During(own), _) => body.and(&period(own)),
            (Suffix::At(time), _) => body.and(&Instants::only(self.time(time, bound)?)),
        })
    }

    fn rule(&self, text: &str) -> Result<Rule, String> {
        self.rules.iter().find(|rule| spells(text, rule)).cloned().ok_or(format!("there is no rule `{text}`"))
    }

    fn absence(&mut self, proof: &Proof) -> Checked {
        let (fact, mut attempts) = (&proof.fact, 0);
        for rule in self.rules.clone() {
            let is_attempt = |head: &&Head| {
                *fact.relation == head.atom.relation
                    && (!conjuncts(&rule.body).is_empty() || self.matches(&keyed(head).atom, &Bound::new(), fact))
            };
            attempts += rule.heads.iter().filter(is_attempt).count();
        }
        require(proof.failures.len() == attempts, "not one failure for each head")?;
        for failure in &proof.failures {
            let rule = self.rule(proof.rules[failure.rule].text())?;
            let heads = rule.heads.iter().filter(|head| *fact.relation == head.atom.relation);
            heads.map(|head| self.failure(proof, failure, &rule, head)).min().unwrap_or(Err("no such head".into()))?;
        }
        let is_same = |stated: &Stated| *fact.relation == stated.relation && stated.tuple == tuple(&fact.values);
        let ids = self.statements.iter().filter(|(_, stated)| is_same(stated)).map(|(&id, _)| id);
        require(ids.eq(proof.other_times.iter().map(|statement| statement.id)), "wrong statements of other times")
    }

    /// The satisfied literals hold together for the binding shown, and for none do they hold with the failing one.
    fn failure(&mut self, proof: &Proof, failure: &Failure, rule: &Rule, head: &Head) -> Checked {
        let (all, aggregates, head) = (conjuncts(&rule.body), !head.aggregates().is_empty(), &keyed(head));
        let find = |text: &whilom::Place| {
            all.iter().copied().find(|literal| spells(text.text(), literal)).ok_or("no such literal")
        };
        let mut literals = failure.satisfied.iter().map(find).collect::<Result<Vec<_>, _>>()?;
        let (shown, window) = (bound(&failure.bindings), backward(head, &instants(&[proof.asked])));
        let pairs: Vec<_> = head.atom.arguments.iter().zip(tuple(&proof.fact.values)).collect();
        let given: Bound = pairs
            .iter()
            .filter(|(argument, _)| matches!(argument, Expr::Var(_)))
            .map(|(argument, value)| (argument.vars()[0], value.clone()))
            .collect();
        if failure.candidates == 0 {
            let differs =
                |(argument, value): &(&Expr, Value)| self.value(argument, &given).is_some_and(|own| own != *value);
            return require(pairs.iter().any(differs), "the head does fit");
        }
        require(given.iter().all(|(var, value)| shown.get(var) == Some(value)), "the binding is not the fact's")?;
        let reached = self.when(&literals, &shown).is_none_or(|when| covers(&when.and(&window), failure.during));
        require(reached, "the binding does not get that far")?;
        let Obstacle::Literal(failing) = &failure.obstacle else {
            require(literals.len() >= all.len(), "a literal was not tried")?;
            let fits = self.matches(&head.atom, &shown, &proof.fact);
            let is_right = aggregates || fits == matches!(failure.obstacle, Obstacle::HeadTime);
            return require(is_right, "the head fails in another way");
        };
        literals.push(find(failing)?);
        require(
            self.when(&literals, &given).is_none_or(|when| when.and(&window).is_empty()),
            "the failing literal holds",
        )
    }

    pub fn note_forms(&self, proof: &Proof, tally: &mut Tally) {
        tally.note(if proof.holds() { "holds" } else { "does not hold" });
        tally.add("several roots", usize::from(proof.roots.len() > 1));
        tally.add("other times", proof.other_times.len());
        proof
            .failures
            .iter()
            .for_each(|failure| tally.note(format!("{:?}", failure.obstacle).split('(').next().unwrap_or_default()));
        let mut cited = BTreeSet::new();
        for step in &proof.steps {
            tally.note(step.reason.kind());
            tally.add("shared step", step.premises.iter().filter(|&&premise| !cited.insert(premise)).count());
            if let Reason::Statement { statement, .. } = &step.reason {
                tally.add("rests on a copy", usize::from(self.statements[&statement.id].copy > 0));
            }
            let Reason::Rule { fact, rule, .. } = &step.reason else { continue };
            let Ok(rule) = self.rule(proof.rules[*rule].text()) else { continue };
            let reaches = |other: &String| self.world.reach(other).contains(&*fact.relation);
            let component = self.world.reach(&fact.relation).into_iter().filter(reaches).collect();
            crate::oracle::forms::of_rule(&rule, &component)
                .into_iter()
                .for_each(|form| tally.note(format!("rule with {form}")));
            tally.add("program fact", usize::from(step.premises.is_empty()));
        }
    }
}

struct Reading<'a> {
    checker: &'a mut Checker,
    proof: &'a Proof,
    /// The steps that were found to follow from their premises.
    accepted: BTreeSet<usize>,
}

impl<'a> Reading<'a> {
    /// Checks a step that concludes a fact, with the steps of its literals.
    fn fact(&mut self, at: usize, step: &Step) -> Checked {
        match &step.reason {
            Reason::Statement { fact, statement } => {
                let stated = self.checker.statements.get(&statement.id).ok_or("there is no such statement")?;
                require(
                    *fact.relation == stated.relation && tuple(&fact.values) == stated.tuple,
                    "it says another fact",
                )?;
                require(stated.tx == Value::whole(statement.tx as i64), "it has another transaction")?;
                require(stated.valid == instants(statement.valid.intervals()), "it has another validity")?;
                require(covers(&stated.valid, step.during), "it does not hold then")?;
            }
            Reason::Rule { fact, rule, bindings } => {
                let (rule, bound) = (self.checker.rule(self.proof.rules[*rule].text())?, bound(bindings));
                let Some(heads) = rule.heads.iter().map(single).collect::<Option<Vec<_>>>() else {
                    self.group(&rule, fact, step)?;
                    self.accepted.insert(at);
                    return Ok(());
                };
                let body = self.shown(&rule.body, &bound, step);
                let concludes = |head: &Head| {
                    self.checker.matches(&head.atom, &bound, fact)
                        && self.checker.concluded(head, &bound, &body).is_some_and(|when| covers(&when, step.during))
                };
                require(heads.iter().any(concludes), "the rule does not conclude it from these premises")?;
            }
            _ => return Ok(()),
        }
        self.accepted.insert(at);
        Ok(())
    }

    /// Checks a step whose rule aggregates in its head. It has a premise for each column that does.
    fn group(&mut self, cited: &Rule, fact: &whilom::why::Fact, step: &Step) -> Checked {
        let arguments = &cited.heads[0].atom.arguments;
        let columns = Vec::from_iter((0..arguments.len()).filter(|&at| !arguments[at].aggregates().is_empty()));
        require(step.premises.len() == columns.len(), "a column has no step")?;
        let stated = Atom {
            arguments: tuple(&fact.values).into_iter().map(Expr::Const).collect(),
            suffix: Suffix::None,
            ..cited.heads[0].atom.clone()
        };
        let in_model = self.checker.when(&[&Formula::Atom(stated)], &Bound::new());
        require(in_model.is_none_or(|when| covers(&when, step.during)), "the group has another result")?;
        for (column, (at, total)) in columns.into_iter().zip(self.premises(step)) {
            let Reason::Aggregate { value, members, omitted, .. } = &total.reason else {
                return Err("no aggregate".into());
            };
            require(*value == fact.values[column] && total.during == step.during, "it is about another result")?;
            let mut values = Vec::new();
            for (at, member) in self.premises(total) {
                let Reason::Member { bindings, value, rule } = &member.reason else { return Err("no member".into()) };
                let rule = rule.map_or(Ok(cited.clone()), |own| self.checker.rule(self.proof.rules[own].text()))?;
                let (head, bound) = (&rule.heads[0], bound(bindings));
                let body = self.shown(&rule.body, &bound, member);
                let when = self.checker.concluded(head, &bound, &body).unwrap_or_default();
                let taken =
                    head.atom.arguments[column].aggregates()[0].1.and_then(|own| self.checker.value(own, &bound));
                require(self.checker.matches(&keyed(head).atom, &bound, fact), "a member is of another group")?;
                require(
                    covers(&when, member.during) && taken.as_slice() == tuple(value.as_slice()),
                    "a member is wrong",
                )?;
                values.push(taken.unwrap_or(Value::whole(1)));
                self.accepted.insert(at);
            }
            require(*members <= values.len() + omitted, "members are missing")?;
            if step.during.is_instant() {
                require(*members == values.len() + omitted, "there are more members than it says")?;
                if let (Some((function, taken)), 0) = (arguments[column].as_aggregate(), omitted) {
                    values.sort();
                    values.dedup_by(|a, b| a == b && function == "count" && taken.is_some());
                    let result =
                        arithmetic::aggregate(function, &Vec::from_iter(&values)).map(|own| own.unwrap_or(Value::Null));
                    require(result.as_ref() == Ok(&tuple(&fact.values)[column]), "the members give another result")?;
                }
            }
            self.accepted.insert(at);
        }
        Ok(())
    }

    fn premises(&self, step: &Step) -> Vec<(usize, &'a Step)> {
        step.premises.iter().map(|&at| (at, &self.proof.steps[at])).collect()
    }

    /// When the premises of `step` show that a formula holds.
    fn shown(&mut self, formula: &Formula, bound: &Bound, step: &Step) -> Instants {
        match formula {
            Formula::And(parts) => {
                parts.iter().fold(Instants::ALWAYS, |all, part| all.and(&self.shown(part, bound, step)))
            }
            Formula::Atom(atom @ Atom { suffix: Suffix::None, .. }) => self.tuples(atom, bound, step),
            _ => {
                let mut spans = Vec::new();
                for (at, premise) in self.premises(step) {
                    if self.literal(formula, bound, premise) {
                        self.accepted.insert(at);
                        spans.push(premise.during);
                    }
                }
                instants(&spans)
            }
        }
    }

    fn tuples(&mut self, atom: &Atom, bound: &Bound, step: &Step) -> Instants {
        let mut spans = Vec::new();
        for (_, premise) in self.premises(step) {
            let is_right_source = match (&atom.statement, &premise.reason) {
                (None, _) | (Some(Expr::Wild), Reason::Statement { .. }) => true,
                (Some(id), Reason::Statement { statement, .. }) => {
                    self.checker.value(id, bound) == Some(Value::Statement(statement.id))
                }
                _ => false,
            };
            if is_right_source && premise.reason.fact().is_some_and(|fact| self.checker.matches(atom, bound, fact)) {
                spans.push(premise.during);
            }
        }
        instants(&spans)
    }

    /// Whether a step is about this formula under this binding, and follows from its premises.
    fn literal(&mut self, formula: &Formula, outer: &Bound, step: &Step) -> bool {
        let (Reason::Literal { text, bindings, .. } | Reason::Aggregate { text, bindings, .. }) = &step.reason else {
            return false;
        };
        let bound = &bound(bindings);
        // The step of a `;` also has the variables that are its side's own.
        let is_own = |var: Var| matches!(formula, Formula::Or(_)) && !outer.contains_key(&var);
        let is_kept = |var: Var| outer.get(&var) == bound.get(&var) || is_own(var);
        if !spells(text.text(), formula) || !bound.keys().copied().chain(formula.visible()).all(is_kept) {
            return false;
        }
        let mut in_model = || self.checker.when(&[formula], bound).unwrap_or(Instants::ALWAYS);
        let holds = match formula {
            Formula::Test(..) | Formula::Not(_) => in_model(),
            Formula::Aggregate { .. } => in_model().and(&self.members(formula, bound, step)),
            Formula::Atom(atom @ Atom { suffix: Suffix::At(time), .. }) => {
                let instant = self.checker.time(time, bound).map_or(Instants::NEVER, Instants::only);
                ever(&self.tuples(atom, bound, step).and(&instant))
            }
            Formula::Atom(atom @ Atom { suffix: Suffix::During(own), .. }) => {
                ever(&self.tuples(atom, bound, step).and(&period(own)))
            }
            Formula::Atom(atom) => in_model().and(&self.tuples(atom, bound, step)),
            Formula::Or(branches) => {
                branches.iter().fold(Instants::NEVER, |all, branch| all.or(&self.shown(branch, bound, step)))
            }
            Formula::Ever(inner) => ever(&self.shown(inner, bound, step)),
            Formula::Sometime(window, inner) => self.shown(inner, bound, step).sometime(*window),
            Formula::Throughout(window, inner) => self.shown(inner, bound, step).throughout(*window),
            Formula::Bridge(window, sides) => {
                self.shown(&sides[0], bound, step).bridge(*window, &self.shown(&sides[1], bound, step))
            }
            Formula::And(_) => Instants::NEVER,
        };
        covers(&holds, step.during)
    }

    /// Always, if each member of an aggregate follows and they are as many as it says; otherwise never.
    fn members(&mut self, formula: &Formula, keys: &Bound, step: &Step) -> Instants {
        let (
            Formula::Aggregate { result, function, value, body },
            Reason::Aggregate { value: total, members, omitted, .. },
        ) = (formula, &step.reason)
        else {
            return Instants::NEVER;
        };
        let mut is_right = keys.get(result) == tuple(std::slice::from_ref(total)).first();
        if step.during.is_instant() {
            is_right &= step.premises.len() + omitted == *members
                && (function != "count" || *total == (*members as i64).into());
        }
        is_right &= *members <= step.premises.len() + omitted;
        if step.during.is_instant() && *omitted == 0 && ranking::is_ranked(function) {
            let value_of = |(_, member): (usize, &Step)| match &member.reason {
                Reason::Member { value, .. } => value.clone(),
                _ => None,
            };
            let values = tuple(&Vec::from_iter(self.premises(step).into_iter().filter_map(value_of)));
            is_right &= ranking::aggregate(function, values.iter().collect()) == Ok(keys.get(result).cloned());
        }
        for (at, member) in self.premises(step) {
            let Reason::Member { bindings, value: own, .. } = &member.reason else { return Instants::NEVER };
            let mut bound = bound(bindings);
            keys.iter().for_each(|(&var, value)| _ = bound.entry(var).or_insert(value.clone()));
            let expected = value.as_ref().and_then(|value| self.checker.value(value, &bound));
            if expected.as_slice() == tuple(own.as_slice()) && covers(&self.shown(body, &bound, member), member.during)
            {
                self.accepted.insert(at);
            }
        }
        if is_right { Instants::ALWAYS } else { Instants::NEVER }
    }
}

fn ever(when: &Instants) -> Instants {
    if when.is_empty() { Instants::NEVER } else { Instants::ALWAYS }
}
