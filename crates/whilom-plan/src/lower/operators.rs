//! Lowers each compound formula to an auxiliary relation, which the enclosing rule joins or subtracts.
//!
//! A formula may need values from outside, as `not (q(Z), Z > X)` needs `X`. The engine then derives its relation on
//! demand, for just the values that occur. Inside a recursion it cannot stop to do that, so there a demand rule lists
//! the values.

use whilom_core::{Duration, Function, Place, Shift};
use whilom_lang::checked::{self, Aggregation, Direction, Window};

use super::{Lowering, sometime};
use crate::relation::{Definition, Relation, add};
use crate::rule::{Atom, Condition, Expr, RelationId, RelationRef, Role, Rule, Term, Timing, Var, terms_of};

/// An auxiliary relation whose rules are still to be made.
struct Auxiliary {
    columns: Vec<Var>,
    needs: Vec<Var>,
    /// What each of its rules starts from: in a recursion, a join with the values that it needs.
    start: Rule,
}

impl Lowering {
    pub(super) fn negated(&mut self, body: &[checked::Literal], literal: &checked::Literal, outer: &Rule) -> Atom {
        let own = self.auxiliary(body, literal.shares.clone(), needs_of(body), outer);
        self.conjunction(body, &own, true)
    }

    /// An atom less the `_`s in its lists, whose episodes run on while those change.
    pub(super) fn projection(&mut self, atom: &checked::Atom, literal: &checked::Literal, outer: &Rule) -> Atom {
        let plain = checked::Atom { time: checked::AtomTime::Same, joined: Vec::new(), ..atom.clone() };
        let plain = checked::Literal::new(checked::Formula::Atom(plain), &literal.place);
        let body = [checked::Literal { needs: literal.needs.clone(), ..plain }];
        let own = self.auxiliary_for(&body[0], outer);
        self.conjunction(&body, &own, false)
    }

    pub(super) fn union(&mut self, branches: &[checked::Body], literal: &checked::Literal, outer: &Rule) -> Atom {
        let own = self.auxiliary_for(literal, outer);
        let rules = branches.iter().map(|branch| self.rule_of(branch, &own)).collect();
        self.complete(&own, rules)
    }

    pub(super) fn spread(
        &mut self,
        body: &[checked::Literal],
        shift: Shift,
        literal: &checked::Literal,
        outer: &Rule,
    ) -> Atom {
        let own = self.auxiliary_for(literal, outer);
        let rule = Rule { shift: Some(shift), ..self.rule_of(body, &own) };
        self.complete(&own, vec![rule])
    }

    pub(super) fn within(
        &mut self,
        body: &[checked::Literal],
        ends: (Duration, Duration),
        literal: &checked::Literal,
        outer: &Rule,
    ) -> Atom {
        let own = self.auxiliary_for(literal, outer);
        let mut rule = Rule { shift: Some(Shift::Within(ends.0, ends.1)), ..own.start.clone() };
        rule.join(self.conjunction(body, &own, false), Timing::Same, &literal.place);
        self.complete(&own, vec![rule])
    }

    /// Lowers `held since trigger` in three steps. `until` is its mirror image.
    ///
    /// 1. Move each episode of `held` back one millisecond, and join it with `trigger`. That gives the triggers after
    ///    which `held` holds, each with the end of its episode.
    /// 2. Spread each of those instants over the window.
    /// 3. Cut the result off at the episode's end.
    pub(super) fn bridge(
        &mut self,
        direction: Direction,
        window: Window,
        held: &[checked::Literal],
        trigger: &[checked::Literal],
        literal: &checked::Literal,
        outer: &Rule,
    ) -> Atom {
        let (whole, place) = (self.auxiliary_for(literal, outer), &literal.place);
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
        let own = self.auxiliary(held, shares_of(held), needs_of(held), outer);
        let mut rule = own.start.clone();
        let read_end = Some(rule.alias(Expr::Term(Term::Var(end)), place));
        let (from, to, step) = match direction {
            Direction::Past => (None, read_end, Duration(-1)),
            Direction::Future => (read_end, None, Duration(1)),
        };
        rule.shift = Some(Shift::Spread(step, step));
        rule.join(self.conjunction(held, &own, false), Timing::Episode { from, to, bridge: Some(window.far) }, place);
        self.complete(&own.with_column(end), vec![rule])
    }

    pub(super) fn aggregate(
        &mut self,
        function: Aggregation,
        result: Var,
        value: Option<&checked::Expr>,
        body: &[checked::Literal],
        literal: &checked::Literal,
        outer: &mut Rule,
    ) -> Atom {
        let (keys, place) = (&literal.needs, &literal.place);
        let shares = shares_of(body);
        let locals = shares.iter().filter(|var| !keys.contains(var));
        let unbound = needs_of(body);
        let needs = keys.iter().filter(|key| unbound.contains(key) || !shares.contains(key)).copied().collect();
        let mut own = self.auxiliary(body, keys.iter().chain(locals).copied().collect(), needs, outer);
        let mut rule = self.rule_of(body, &own);
        // Most lists of a group are only compared, which their items will do for.
        let items = match value {
            Some(checked::Expr::Apply(Function::List, items)) if function.gives_list() && !items.is_empty() => {
                Some(items)
            }
            _ => None,
        };
        let mut movable = if function.is_ranked() { keys.len()..own.columns.len() } else { 0..0 };
        for value in items.map_or(Vec::from_iter(value), Vec::from_iter) {
            let term = self.term(value, &mut rule, place);
            // A local that is the value needs no second column.
            let column = match movable.clone().find(|&at| term.var() == Some(own.columns[at])) {
                Some(at) => {
                    movable.end -= 1;
                    own.columns.remove(at)
                }
                None => rule.alias(Expr::Term(term), place),
            };
            own.columns.push(column);
        }
        let items = items.map(Vec::len);
        let input = self.add_auxiliary(&own, vec![rule]);
        let definition = Definition::Aggregate {
            function,
            input,
            items,
            is_grouping: false,
            place: place.clone(),
            rule: outer.place.clone(),
            site: None,
        };
        let relation = Relation::new(keys.len() + 1, definition).auxiliary((0..keys.len()).collect());
        let terms = terms_of(&[&keys[..], &[outer.alias(Expr::Term(Term::Var(result)), place)]].concat());
        Atom { relation: RelationRef::Plan(add(&mut self.relations, relation)), terms, needs: keys.clone() }
    }

    fn auxiliary_for(&mut self, literal: &checked::Literal, outer: &Rule) -> Auxiliary {
        self.auxiliary(std::slice::from_ref(literal), literal.shares.clone(), literal.needs.clone(), outer)
    }

    /// Starts a relation for `body`. What `outer` has so far binds `needs`.
    fn auxiliary(&mut self, body: &[checked::Literal], columns: Vec<Var>, needs: Vec<Var>, outer: &Rule) -> Auxiliary {
        let mut start = Rule::empty(outer.variables, &outer.place);
        if !needs.is_empty() && self.is_recursive(body) {
            let listing = Rule { head: terms_of(&needs), shift: None, role: Role::Demand, ..outer.clone() };
            let listed = add(&mut self.relations, Relation::of_rules(needs.len(), vec![listing]));
            start.join_hidden(RelationRef::Plan(listed), terms_of(&needs));
        }
        Auxiliary { columns, needs, start }
    }

    fn rule_of(&mut self, body: &[checked::Literal], own: &Auxiliary) -> Rule {
        let mut rule = own.start.clone();
        self.body(body, &mut rule);
        rule
    }

    /// An atom that holds when `body` does. A body of one atom needs no new relation, unless that atom has a `_` and
    /// `may_project` is false.
    fn conjunction(&mut self, body: &[checked::Literal], own: &Auxiliary, may_project: bool) -> Atom {
        let rule = self.rule_of(body, own);
        let fits = |term: &Term| term.var().map_or(may_project || *term != Term::Any, |var| own.columns.contains(&var));
        match &rule.body[..] {
            [only]
                if let Some(atom) = only.condition.plain_join()
                    && atom.terms.iter().all(fits) =>
            {
                atom.clone()
            }
            _ => self.complete(own, vec![rule]),
        }
    }

    /// Adds the relation with these rules, and returns an atom that reads it.
    fn complete(&mut self, own: &Auxiliary, rules: Vec<Rule>) -> Atom {
        let relation = RelationRef::Plan(self.add_auxiliary(own, rules));
        Atom { relation, terms: terms_of(&own.columns), needs: own.needs.clone() }
    }

    fn add_auxiliary(&mut self, own: &Auxiliary, mut rules: Vec<Rule>) -> RelationId {
        let terms = terms_of(&own.columns);
        rules.iter_mut().for_each(|rule| rule.head.clone_from(&terms));
        let is_listed = !own.start.body.is_empty();
        let needs = (0..terms.len()).filter(|&c| !is_listed && own.needs.contains(&own.columns[c])).collect();
        add(&mut self.relations, Relation::of_rules(terms.len(), rules).auxiliary(needs))
    }
}

impl Auxiliary {
    fn with_column(&self, column: Var) -> Self {
        Self { columns: [&self.columns[..], &[column]].concat(), needs: self.needs.clone(), start: self.start.clone() }
    }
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
