//! Lowers each compound formula to a relation of its own, which the enclosing rule joins or subtracts.
//!
//! Where the formula needs values from outside, the engine derives that relation for just those values. Inside a
//! recursion it cannot wait for them, so there a rule lists them.

use whilom_core::{Duration, Place, Shift};
use whilom_lang::checked::{self, Aggregation, Direction, Formula, Window};

use crate::lower::{Lowering, offsets};
use crate::rule::terms_of;
use crate::{Atom, Condition, Definition, Expr, Relation, Role, Rule, Target, Term, Timing, Var};

/// A relation in the making, for part of a body.
struct Part {
    columns: Vec<Var>,
    needs: Vec<Var>,
    /// What each of its rules starts from: in a recursion, a join with the values that it needs.
    start: Rule,
}

impl Lowering {
    pub(crate) fn compound(&mut self, literal: &checked::Literal, rule: &mut Rule) {
        let atom = match &literal.formula {
            Formula::Not(body) => return self.negation(body, literal, rule),
            Formula::Aggregate { function, result, value, body } => {
                return self.aggregate(*function, *result, value.as_ref(), body, literal, rule);
            }
            Formula::Any(branches) => self.union(branches, literal, rule),
            Formula::Ever(body) => self.spread(body, Shift::EVER, literal, rule),
            Formula::Sometime(direction, window, body) => {
                self.spread(body, sometime(*direction, *window), literal, rule)
            }
            Formula::Throughout(direction, window, body) => {
                self.within(body, offsets(*direction, *window), literal, rule)
            }
            Formula::Bridge { direction, window, held, trigger } => {
                self.bridge(*direction, *window, held, trigger, literal, rule)
            }
            Formula::Atom(_) | Formula::Compare(..) | Formula::Test(..) | Formula::Between(..) => return,
        };
        rule.join(atom, Timing::Same, &literal.place);
    }

    fn negation(&mut self, body: &[checked::Literal], literal: &checked::Literal, rule: &mut Rule) {
        let part = self.part(body, literal.shares.clone(), needs_of(body), rule);
        let atom = self.conjunction(body, &part, true);
        rule.require(Condition::Subtract(atom), &literal.place);
    }

    fn union(&mut self, branches: &[checked::Body], literal: &checked::Literal, outer: &Rule) -> Atom {
        let part = self.part_for(literal, outer);
        let rules = branches.iter().map(|branch| self.rule_of(branch, &part)).collect();
        self.complete(&part, rules)
    }

    fn spread(&mut self, body: &[checked::Literal], shift: Shift, literal: &checked::Literal, outer: &Rule) -> Atom {
        let part = self.part_for(literal, outer);
        let rule = Rule { shift: Some(shift), ..self.rule_of(body, &part) };
        self.complete(&part, vec![rule])
    }

    fn within(
        &mut self,
        body: &[checked::Literal],
        ends: (Duration, Duration),
        literal: &checked::Literal,
        outer: &Rule,
    ) -> Atom {
        let part = self.part_for(literal, outer);
        let mut rule = Rule { shift: Some(Shift::Within(ends.0, ends.1)), ..part.start.clone() };
        rule.join(self.conjunction(body, &part, false), Timing::Same, &literal.place);
        self.complete(&part, vec![rule])
    }

    /// For `since`: an episode of `held`, moved back one millisecond, has the instants at which a trigger starts
    /// a bridge; each such instant spreads over the window; and the episode's end cuts that off. `until` mirrors it.
    fn bridge(
        &mut self,
        direction: Direction,
        window: Window,
        held: &[checked::Literal],
        trigger: &[checked::Literal],
        literal: &checked::Literal,
        outer: &Rule,
    ) -> Atom {
        let (whole, place) = (self.part_for(literal, outer), &literal.place);
        let mut triggered = self.rule_of(trigger, &whole);
        let mut rules = Vec::from_iter((window.near == Duration::ZERO).then(|| triggered.clone()));
        if window.far > Duration::ZERO {
            let end = triggered.fresh();
            let episodes = self.episodes((direction, window), held, end, &triggered, place);
            triggered.join(episodes, Timing::Same, place);
            triggered.shift = Some(sometime(direction, Window { near: window.near.max(Duration(1)), ..window }));
            let mut cut = Rule { variables: triggered.variables, ..whole.start.clone() };
            cut.join(self.complete(&whole.with_column(end), vec![triggered]), Timing::Same, place);
            let end = Expr::Term(Term::Var(end));
            cut.require(if direction == Direction::Past { Condition::To(end) } else { Condition::From(end) }, place);
            rules.push(cut);
        }
        self.complete(&whole, rules)
    }

    /// The episodes of `held`, each moved one millisecond in `direction`, with its other end in the column `end`.
    fn episodes(
        &mut self,
        (direction, window): (Direction, Window),
        held: &[checked::Literal],
        end: Var,
        outer: &Rule,
        place: &Place,
    ) -> Atom {
        let part = self.part(held, shares_of(held), needs_of(held), outer);
        let mut rule = part.start.clone();
        let read_end = Some(rule.alias(Expr::Term(Term::Var(end)), place));
        let (from, to, step) = match direction {
            Direction::Past => (None, read_end, Duration(-1)),
            Direction::Future => (read_end, None, Duration(1)),
        };
        rule.shift = Some(Shift::Spread(step, step));
        rule.join(self.conjunction(held, &part, false), Timing::Episode { from, to, bridge: Some(window.far) }, place);
        self.complete(&part.with_column(end), vec![rule])
    }

    fn aggregate(
        &mut self,
        function: Aggregation,
        result: Var,
        value: Option<&checked::Expr>,
        body: &[checked::Literal],
        literal: &checked::Literal,
        outer: &mut Rule,
    ) {
        let (keys, place) = (&literal.needs, &literal.place);
        let shares = shares_of(body);
        let locals = shares.iter().filter(|var| !keys.contains(var));
        let unbound = needs_of(body);
        let needs = keys.iter().filter(|key| unbound.contains(key) || !shares.contains(key)).copied().collect();
        let mut part = self.part(body, keys.iter().chain(locals).copied().collect(), needs, outer);
        let mut rule = self.rule_of(body, &part);
        let value = value.map(|value| self.term(value, &mut rule, place));
        part.columns.extend(value.map(|term| rule.alias(Expr::Term(term), place)));
        let Target::Relation(input) = self.complete(&part, vec![rule]).target else { return };
        let definition =
            Definition::Aggregate { function, input, place: place.clone(), rule: outer.place.clone(), site: None };
        let relation =
            Relation { needs: (0..keys.len()).collect(), is_part: true, ..Relation::new(keys.len() + 1, definition) };
        let terms = terms_of(&[&keys[..], &[outer.alias(Expr::Term(Term::Var(result)), place)]].concat());
        outer.join(
            Atom { target: Target::Relation(self.add(relation)), terms, needs: keys.clone() },
            Timing::Same,
            place,
        );
    }

    fn part_for(&mut self, literal: &checked::Literal, outer: &Rule) -> Part {
        self.part(std::slice::from_ref(literal), literal.shares.clone(), literal.needs.clone(), outer)
    }

    /// Starts a relation for `body`. What `outer` has so far binds `needs`.
    fn part(&mut self, body: &[checked::Literal], columns: Vec<Var>, needs: Vec<Var>, outer: &Rule) -> Part {
        let mut start = Rule::empty(outer.variables, &outer.place);
        if !needs.is_empty() && self.is_recursive(body) {
            let listing = Rule { head: terms_of(&needs), shift: None, role: Role::Demand, ..outer.clone() };
            let listed = self.add(Relation::new(needs.len(), Definition::Rules(vec![listing])));
            start.join_hidden(Target::Relation(listed), terms_of(&needs));
        }
        Part { columns, needs, start }
    }

    fn rule_of(&mut self, body: &[checked::Literal], part: &Part) -> Rule {
        let mut rule = part.start.clone();
        self.body(body, &mut rule);
        rule
    }

    /// An atom that holds when `body` does. A lone atom serves for itself, unless it has `_` and may not.
    fn conjunction(&mut self, body: &[checked::Literal], part: &Part, may_project: bool) -> Atom {
        let rule = self.rule_of(body, part);
        let fits =
            |term: &Term| term.var().map_or(may_project || *term != Term::Any, |var| part.columns.contains(&var));
        match &rule.body[..] {
            [only] => match &only.condition {
                Condition::Join(atom, Timing::Same) if atom.terms.iter().all(fits) => atom.clone(),
                _ => self.complete(part, vec![rule]),
            },
            _ => self.complete(part, vec![rule]),
        }
    }

    fn complete(&mut self, part: &Part, mut rules: Vec<Rule>) -> Atom {
        let terms = terms_of(&part.columns);
        rules.iter_mut().for_each(|rule| rule.head.clone_from(&terms));
        let is_listed = !part.start.body.is_empty();
        let needs = (0..terms.len()).filter(|&c| !is_listed && part.needs.contains(&part.columns[c])).collect();
        let id = self.add(Relation { needs, is_part: true, ..Relation::new(terms.len(), Definition::Rules(rules)) });
        Atom { target: Target::Relation(id), terms, needs: part.needs.clone() }
    }
}

impl Part {
    fn with_column(&self, column: Var) -> Self {
        Self { columns: [&self.columns[..], &[column]].concat(), needs: self.needs.clone(), start: self.start.clone() }
    }
}

/// What holds at one instant makes `past` or `future` hold at the opposite offsets from it.
fn sometime(direction: Direction, window: Window) -> Shift {
    let (low, high) = offsets(direction, window);
    Shift::Spread(-high, -low)
}

fn shares_of(body: &[checked::Literal]) -> Vec<Var> {
    sorted(body.iter().flat_map(|literal| &literal.shares).copied().collect())
}

/// The variables that `body` takes from outside.
fn needs_of(body: &[checked::Literal]) -> Vec<Var> {
    let is_new = |at: usize, var: &Var| !body[..at].iter().any(|earlier| earlier.shares.contains(var));
    let needs = body.iter().enumerate().flat_map(|(at, literal)| literal.needs.iter().filter(move |v| is_new(at, v)));
    sorted(needs.copied().collect())
}

fn sorted(mut vars: Vec<Var>) -> Vec<Var> {
    vars.sort_unstable();
    vars.dedup();
    vars
}
