//! The relations of a plan, and where the tuples of each come from.

use whilom_core::{ColumnUse, Interval, Name, Place, Value};
use whilom_lang::checked::Aggregation;

use crate::change::Guide;
use crate::narrow::Narrowing;
use crate::reach::Reach;
use crate::rule::{Atom, RelationId, Role, Rule, Site};
use crate::selection::{Node, Selection};

/// A relation that the source holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Stored {
    /// Its name.
    pub name: Name,
    /// Its columns, counting the tag if it has one.
    pub arity: usize,
    /// What each row has in one more column at the end, if anything.
    pub tag: Option<Tag>,
    /// Which of its rows. Only a plan for a change reads any but the current ones.
    pub version: Version,
    /// What the plan needs of each column. It is empty if that is every value.
    pub uses: Vec<ColumnUse>,
}

impl Stored {
    /// The current tuples of a relation, with no tag.
    pub(crate) fn current(name: Name, arity: usize) -> Self {
        Self { name, arity, tag: None, version: Version::Current, uses: Vec::new() }
    }
}

/// A column that tells the statements of one tuple apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tag {
    /// The statement's id.
    Id,
    /// Its copy number, which is 0 unless its row was repeated.
    Copy,
}

/// Which rows of a stored relation to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Version {
    /// Those of the state asked about, which is the one after a change.
    Current,
    /// Those of the state before the change.
    Before,
    /// The rows that the change added, and perhaps other current ones.
    Gained,
    /// The rows that the change removed, and perhaps other earlier ones.
    Lost,
    /// What the rules concluded before the change, as the store has kept it.
    Believed,
}

/// A value that is fixed for one evaluation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// This value.
    Value(Value),
    /// A position in [`Plan::parameters`](crate::Plan::parameters).
    Parameter(usize),
    /// `now`.
    Now,
}

/// Where a relation's tuples come from.
#[derive(Clone, Debug)]
pub enum Definition {
    /// The source.
    Stored(Stored),
    /// A list, as a program's facts are.
    Facts(Vec<(Vec<Value>, Interval)>),
    /// The union of rules.
    Rules(Vec<Rule>),
    /// All columns but the last are group keys, and the last is the aggregate at each instant.
    Aggregate {
        /// Which aggregate.
        function: Aggregation,
        /// The keys, then the locals. The last column is the value, unless this is a count.
        input: RelationId,
        /// If the value is a list that is left unmade, how many of the input's last columns are its items.
        items: Option<usize>,
        /// The aggregate's text.
        place: Place,
        /// The rule that it stands in.
        rule: Place,
        /// Where to note its failures, if they matter.
        site: Option<Site>,
        /// Whether a group has a row only while it has members. It then needs no keys, as its input lists them.
        is_grouping: bool,
    },
    /// Worked out from all of another relation, at each instant.
    Reduction(Reduction, RelationId),
}

/// What no rule could derive from a relation without listing pairs of its rows. The leading columns are keys, and rows
/// with different keys never meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    /// From links `(From, To)`, a row `(Node, Class)` for each node that is ever in one. Two nodes have the same class
    /// while each leads to the other. Classes are numbers, and no two keys share one.
    Classes,
    /// The rows whose last column is among the three least or the three greatest. That leaves a least and a greatest
    /// one when `null` and any one other value are ruled out.
    Extremes,
}

/// What a traced evaluation does with one relation.
///
/// A relation that is not `Off` is derived tuple by tuple, for just the keys that are asked of it: its recursion is
/// never factored, as that would skip the tuples in between.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trace {
    /// Nothing special.
    Off,
    /// Its rows are reported, each with the rank at which it was derived.
    Report,
    /// Its new rows wait until the recursion can derive nothing more without them, and then begin the next rank. So
    /// a rank counts the steps through these relations, however many rounds the others take.
    Rank,
}

/// A relation of the user's, or an auxiliary one that stands for a formula inside a body.
///
/// In `lone(X) :- node(X), not (edge(X, Y), Y > X)`, the relations `lone`, `node` and `edge` are the user's. The
/// bracket becomes an auxiliary relation with the one column `X`, which the rule subtracts.
#[derive(Clone, Debug)]
pub struct Relation {
    /// The user's name for it, if it has one.
    pub name: Option<Name>,
    /// How many columns it has.
    pub arity: usize,
    /// Where its tuples come from.
    pub definition: Definition,
    /// The columns that must be given values before it can be derived, ascending.
    pub needs: Vec<usize>,
    /// Whether it stands for a formula inside a body.
    pub is_auxiliary: bool,
    /// Whether it holds what a change may have touched. It is then taken to be tiny, so joins start from it.
    pub is_change: bool,
    /// Whether it copies a recursion that is asked about many whole tuples, which tend to share a column's value.
    pub(crate) is_check: bool,
    /// If it derives anew what was believed before a change, how to look for a proof of one of its tuples.
    pub(crate) guide: Option<Box<Guide>>,
    /// How far beyond the instants asked for it must be right.
    pub reach: Reach,
    /// Its position in [`Plan::strata`](crate::Plan::strata).
    pub stratum: usize,
    /// What a traced evaluation does with it.
    pub trace: Trace,
    /// If it is a copy of a stored relation, the rows that it may leave out.
    pub narrowing: Option<Box<Narrowing>>,
    /// If only a symmetric and transitive relation reads it, the columns of its two nodes. A row between two nodes that
    /// are connected already then adds nothing.
    pub connects: Option<[usize; 2]>,
    /// A relation with the same tuples, whose rules cost less for many keys, and may cost more for a few.
    pub bulk: Option<RelationId>,
    /// If it is an aggregate inside a recursion, what it keeps of all that its rules conclude.
    pub selection: Option<Box<Selection>>,
    /// If it is part of a recursive total, where its tuples stand in the order of that.
    pub node: Option<Box<Node>>,
}

impl Relation {
    pub(crate) fn new(arity: usize, definition: Definition) -> Self {
        let is_change =
            matches!(definition, Definition::Stored(Stored { version: Version::Gained | Version::Lost, .. }));
        Self {
            name: None,
            arity,
            definition,
            needs: Vec::new(),
            is_auxiliary: false,
            is_change,
            is_check: false,
            guide: None,
            reach: Reach::NONE,
            stratum: 0,
            trace: Trace::Off,
            narrowing: None,
            connects: None,
            bulk: None,
            selection: None,
            node: None,
        }
    }

    pub(crate) fn of_rules(arity: usize, rules: Vec<Rule>) -> Self {
        Self::new(arity, Definition::Rules(rules))
    }

    pub(crate) fn auxiliary(self, needs: Vec<usize>) -> Self {
        Self { needs, is_auxiliary: true, ..self }
    }

    /// Its rules, if it has any.
    pub fn rules(&self) -> &[Rule] {
        if let Definition::Rules(rules) = &self.definition { rules } else { &[] }
    }

    /// Whether its tuples are not simply all that its rules conclude, or must come in a certain order.
    pub(crate) fn is_in_selection(&self) -> bool {
        self.selection.is_some() || self.node.is_some()
    }

    /// The relations that it reads.
    pub fn inputs(&self) -> impl Iterator<Item = RelationId> {
        let aggregated = match self.definition {
            Definition::Aggregate { input, .. } | Definition::Reduction(_, input) => Some(input),
            _ => self.node.as_ref().and_then(|node| node.edges.id()),
        };
        self.rules().iter().flat_map(Rule::atoms).filter_map(|atom| atom.relation.id()).chain(aggregated)
    }
}

/// Appends a relation, and returns its id.
pub(crate) fn add(relations: &mut Vec<Relation>, relation: Relation) -> RelationId {
    relations.push(relation);
    relations.len() - 1
}

/// The relation that `atom` reads, if it is in the same stratum as `head`.
pub(crate) fn recursive_input(relations: &[Relation], head: RelationId, atom: &Atom) -> Option<RelationId> {
    atom.relation.id().filter(|&input| relations[input].stratum == relations[head].stratum)
}

/// Gives a [`Site`] to each literal and aggregate that can fail, in the relations from `first` on. Those of the earlier
/// relations lose theirs, so that their failures are not noted.
pub(crate) fn mark_sites(relations: &mut [Relation], first: RelationId) {
    for (id, relation) in relations.iter_mut().enumerate() {
        let site = |rule, literal| (id >= first).then_some(Site { relation: id, rule, literal, before: false });
        match &mut relation.definition {
            Definition::Aggregate { site: own, .. } => *own = site(0, 0),
            // The literals of a demand rule are copies. If one fails, so does its original.
            Definition::Rules(rules) => {
                for (at, rule) in rules.iter_mut().enumerate().filter(|(_, rule)| rule.role == Role::Conclude) {
                    for (position, literal) in rule.body.iter_mut().enumerate() {
                        literal.site = site(at, position).filter(|_| literal.condition.can_fail());
                    }
                }
            }
            Definition::Stored(_) | Definition::Facts(_) | Definition::Reduction(..) => {}
        }
    }
}
