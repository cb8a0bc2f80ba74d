//! The rules of the relations that are searched together, one head at a time.

use whilom_core::Name;
use whilom_lang::checked::{Atom, Direction, Formula, Head, HeadTime, Literal, Rule, Var};
use whilom_plan::{Link, links_of};

use crate::build;
use crate::evaluator::Evaluator;

/// After a relation's name: what it holds without its transitive rule.
const BASE: &str = "#base";

/// The user's name for a relation.
pub(crate) fn plain_name(relation: &Name) -> Name {
    relation.strip_suffix(BASE).map_or_else(|| relation.clone(), Name::from)
}

/// One way to conclude a relation: a rule with one head. `a(X), b(X) :- c(X).` is a clause of `a` and one of `b`.
#[derive(Clone)]
pub(crate) struct Clause {
    pub rule: Rule,
    /// The variables that its body binds.
    pub vars: Vec<Var>,
    /// Whether it only reads the relation's statements, and so is no rule of the user's.
    pub is_stated: bool,
    /// An operator in the head, moved to the body: `always_future[a, b] h :- F` means `h :- past[a, b] F`.
    pub head_operator: Option<Literal>,
}

impl Clause {
    fn new(rule: Rule, is_stated: bool) -> Self {
        let vars = build::shared_by(&rule.body);
        let head_operator = match rule.heads[0].time {
            HeadTime::Throughout(direction, window) if !rule.body.is_empty() => {
                let opposite = if direction == Direction::Past { Direction::Future } else { Direction::Past };
                let formula = Formula::Sometime(opposite, window, rule.body.clone());
                Some(Literal { shares: vars.clone(), ..Literal::new(formula, &rule.place) })
            }
            _ => None,
        };
        Self { rule, vars, is_stated, head_operator }
    }

    pub fn head(&self) -> &Head {
        &self.rule.heads[0]
    }

    /// A body that holds at the very instants that the clause concludes.
    pub fn body(&self) -> &[Literal] {
        self.head_operator.as_ref().map_or(&self.rule.body, std::slice::from_ref)
    }
}

/// A relation that rules conclude.
pub(crate) struct Derived {
    pub name: Name,
    pub arity: usize,
    /// In the order of the text, after the one that reads statements.
    pub clauses: Vec<Clause>,
}

impl Derived {
    fn new(evaluator: &Evaluator, name: &Name) -> Self {
        let (rules, place) = (evaluator.question.rules, evaluator.question.place);
        let (arity, mut clauses) = (rules.arity(name).unwrap_or(0), Vec::new());
        if evaluator.store().has(name) && rules.aggregating_rule(name).is_none() {
            let stated = Atom { statement: Some(None), ..build::atom(name, build::variables(0..arity), arity) };
            let rule = Rule::new(name, build::variables(0..arity), vec![build::join(stated, place)], place);
            clauses.push(Clause::new(rule, true));
        }
        for rule in rules.rules(name) {
            // Each copy is then a member of its aggregate, as any other binding is.
            let counting = rule.counting_copies(&|relation| evaluator.store().has_copies(relation));
            let rule = counting.as_ref().unwrap_or(rule);
            let heads = rule.heads.iter().filter(|head| head.relation == *name);
            clauses.extend(heads.map(|head| Clause::new(rule.with_head(head), false)));
        }
        Self { name: name.clone(), arity, clauses }
    }

    /// One of its heads, if they aggregate.
    pub fn aggregating_head(&self) -> Option<&Head> {
        self.clauses.first()?.rule.aggregating_head()
    }
}

/// Relations that are searched together: one stratum, or a run of strata with no recursion.
pub(crate) struct Component {
    /// Sorted by name.
    pub relations: Vec<Derived>,
    is_one_stratum: bool,
}

impl Component {
    /// The component of `strata`, and then that of its base if it has a transitive rule.
    pub fn split(evaluator: &mut Evaluator, strata: &[Vec<Name>]) -> Vec<Self> {
        let mut relations: Vec<_> = strata.iter().flatten().map(|name| Derived::new(evaluator, name)).collect();
        relations.sort_by(|a, b| a.name.cmp(&b.name));
        let mut whole = Self { relations, is_one_stratum: strata.len() == 1 };
        let Some(base) = whole.take_base() else { return vec![whole] };
        evaluator.define(&base.name, base.clauses.iter().map(|clause| clause.rule.clone()));
        vec![whole, Self { relations: vec![base], is_one_stratum: true }]
    }

    /// A transitive rule has an instance for every three nodes of a chain. So its second link is made to read a new
    /// relation, the base, which has only the other rules. A rule that turns a pair round, or makes a loop of one of
    /// its ends, reads the base too.
    fn take_base(&mut self) -> Option<Derived> {
        let [only] = &self.relations[..] else { return None };
        only.aggregating_head().is_none().then_some(())?;
        let recursive =
            Vec::from_iter((0..only.clauses.len()).filter(|&at| self.recurses(&only.clauses[at].rule.body)));
        let links = links_of(&Vec::from_iter(recursive.iter().map(|&at| &only.clauses[at].rule)))?;
        let mut transitive = recursive.iter().zip(&links).filter(|(_, link)| matches!(link, Link::Transitive(_)));
        let (Some((&step, _)), None, false) = (transitive.next(), transitive.next(), links.contains(&Link::Other))
        else {
            return None;
        };
        let (name, only) = (Name::from(format!("{}{BASE}", only.name)), &mut self.relations[0]);
        for (&at, link) in recursive.iter().zip(links) {
            for (position, literal) in only.clauses[at].rule.body.iter_mut().enumerate() {
                if let Formula::Atom(atom) = &mut literal.formula
                    && (at != step || link == Link::Transitive(position))
                {
                    atom.relation = name.clone();
                }
            }
        }
        let mut base = Derived { name, arity: only.arity, clauses: only.clauses.clone() };
        base.clauses.remove(step);
        base.clauses.iter_mut().for_each(|clause| clause.rule.heads[0].relation = base.name.clone());
        Some(base)
    }

    /// Whether any of its rules reads it.
    pub fn is_recursive(&self) -> bool {
        self.relations.iter().flat_map(|own| &own.clauses).any(|clause| self.recurses(clause.body()))
    }

    /// Whether some of these literals, which are from the component's own rules, read its recursion.
    pub fn recurses(&self, body: &[Literal]) -> bool {
        let is_recursive = |literal: &Literal| match &literal.formula {
            Formula::Atom(atom) => {
                atom.statement.is_none() && self.relations.binary_search_by(|own| own.name.cmp(&atom.relation)).is_ok()
            }
            formula => formula.bodies().any(|inner| self.recurses(inner)),
        };
        self.is_one_stratum && body.iter().any(is_recursive)
    }
}
