//! Prints plans and tasks as rules, for tests and for debugging. The text is not meant to be parsed.
//!
//! Variables are letters, by their numbers. A relation with no name is `r` and its id, and a member of a task is `m`
//! and its position. A stored relation that is not the current one has its version in brackets, as in `edge[gained]`.

use std::fmt;

use whilom_core::{Function, Interval, Shift};

use crate::plan::Plan;
use crate::relation::{Constant, Definition, Stored, Tag, Version};
use crate::rule::{Atom, Condition, Expr, RelationId, RelationRef, Role, Rule, Term, Timing, first_vars};
use crate::strata::reached;
use crate::task::Task;

/// The relations that the goal reaches, each after those that it reads.
impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_reached = reached(&self.relations, self.goal);
        let printer = Printer { plan: self, has_keys: false };
        self.strata
            .iter()
            .flatten()
            .filter(|&&id| is_reached[id])
            .try_for_each(|&id| f.write_str(&printer.relation(id)))
    }
}

impl Plan {
    /// The rules of one of this plan's tasks, in the order in which they run.
    pub fn print_task(&self, task: &Task) -> String {
        let printer = Printer { plan: self, has_keys: !task.key_columns.is_empty() };
        let rules = |&member: &usize| printer.rules(RelationRef::Member(member), &task.members[member].rules);
        task.groups.iter().flat_map(|group| &group.members).map(rules).collect()
    }
}

struct Printer<'p> {
    plan: &'p Plan,
    /// Whether the first two members are [`Task::KEYS`] and [`Task::ANSWER`].
    has_keys: bool,
}

impl Printer<'_> {
    fn relation(&self, id: RelationId) -> String {
        let (relation, own) = (&self.plan.relations[id], RelationRef::Plan(id));
        match &relation.definition {
            Definition::Stored(_) => relation.narrowing.as_ref().map_or(String::new(), |narrowing| {
                let limits = list(&narrowing.limits, |(column, limit)| self.condition(&limit.of(*column)));
                format!("{} is read where {limits}.\n", self.atom(&Atom::new(own, first_vars(relation.arity))))
            }),
            Definition::Rules(rules) if let Some(bulk) = relation.bulk => {
                format!("{}{} is r{bulk} for many keys.\n", self.rules(own, rules), self.name(own))
            }
            Definition::Rules(rules) if let Some(selection) = &relation.selection => {
                let order = relation.node.as_ref().map(|node| format!(", in the order of {}", self.name(node.edges)));
                let (name, keys) = (self.name(own), list(&first_vars(selection.keys), |&key| self.term(key)));
                let function = selection.function;
                format!(
                    "{}{name} keeps the {function:?} by ({keys}){}.\n",
                    self.rules(own, rules),
                    order.unwrap_or_default()
                )
            }
            Definition::Rules(rules) => self.rules(own, rules),
            Definition::Facts(facts) => String::from_iter(facts.iter().map(|(values, span)| {
                let when = if *span == Interval::ALWAYS { String::new() } else { format!(" {span:?}") };
                format!("{}({}){when}.\n", self.name(own), list(values, ToString::to_string))
            })),
            Definition::Reduction(reduction, input) => {
                format!("{} = {reduction:?} of {}.\n", self.name(own), self.name(RelationRef::Plan(*input)))
            }
            Definition::Aggregate { function, input, .. } => {
                let keys = list(&first_vars(relation.arity - 1), |&key| self.term(key));
                format!("{} = {function:?} of {} by ({keys}).\n", self.name(own), self.name(RelationRef::Plan(*input)))
            }
        }
    }

    fn rules(&self, head: RelationRef, rules: &[Rule]) -> String {
        String::from_iter(rules.iter().map(|rule| {
            let role = if rule.role == Role::Demand { "demand " } else { "" };
            let shift = match rule.shift {
                None => String::new(),
                Some(Shift::Spread(low, high)) => format!(" | spread[{low}, {high}]"),
                Some(Shift::Within(low, high)) => format!(" | within[{low}, {high}]"),
            };
            let body = list(&rule.body, |literal| self.condition(&literal.condition));
            format!("{role}{} :- {body}{shift}.\n", self.atom(&Atom::new(head, rule.head.clone())))
        }))
    }

    fn condition(&self, condition: &Condition) -> String {
        let end = |var: &Option<usize>| self.term(var.map_or(Term::Any, Term::Var));
        match condition {
            Condition::Join(atom, Timing::Same) => self.atom(atom),
            Condition::Join(atom, Timing::At(time)) => format!("{} at {}", self.atom(atom), self.term(*time)),
            Condition::Join(atom, Timing::Episode { from, to, .. }) => {
                format!("{} from {} to {}", self.atom(atom), end(from), end(to))
            }
            Condition::Subtract(atom) => format!("not {}", self.atom(atom)),
            Condition::Compare(how, left, right) => format!("{} {} {}", self.expr(left), how.name(), self.expr(right)),
            Condition::Test(test, arguments) => format!("{}({})", test.name(), list(arguments, |a| self.expr(a))),
            Condition::Between(low, high, var) => {
                format!("between({}, {}, {})", self.expr(low), self.expr(high), end(&Some(*var)))
            }
            Condition::From(time) => format!("from {}", self.expr(time)),
            Condition::To(time) => format!("to {}", self.expr(time)),
            Condition::At(time) => format!("at {}", self.expr(time)),
        }
    }

    fn atom(&self, atom: &Atom) -> String {
        format!("{}({})", self.name(atom.relation), list(&atom.terms, |&term| self.term(term)))
    }

    fn name(&self, relation: RelationRef) -> String {
        let id = match relation {
            RelationRef::Member(Task::KEYS) if self.has_keys => return "keys".into(),
            RelationRef::Member(Task::ANSWER) if self.has_keys => return "answer".into(),
            RelationRef::Member(member) => return format!("m{member}"),
            RelationRef::Plan(id) => id,
        };
        match (&self.plan.relations[id].definition, &self.plan.relations[id].name) {
            _ if id == self.plan.goal => "goal".into(),
            (Definition::Stored(stored), Some(_)) if stored.version == Version::Current => stored.name.to_string(),
            (Definition::Stored(Stored { name, tag: Some(Tag::Copy), version: Version::Current, .. }), _) => {
                format!("{name}[copies]")
            }
            (Definition::Stored(stored), _) => {
                format!("{}[{}]", stored.name, format!("{:?}", stored.version).to_lowercase())
            }
            (_, Some(name)) => name.to_string(),
            (_, None) => format!("r{id}"),
        }
    }

    fn expr(&self, expr: &Expr) -> String {
        match expr {
            Expr::Term(term) => self.term(*term),
            Expr::Apply(Function::List, items) => format!("[{}]", list(items, |item| self.expr(item))),
            Expr::Apply(function, arguments) => match &arguments[..] {
                [left, right] if function.is_operator() && !function.is_internal() => {
                    format!("({} {} {})", self.expr(left), function.name(), self.expr(right))
                }
                _ => format!("{}({})", function.name(), list(arguments, |argument| self.expr(argument))),
            },
        }
    }

    fn term(&self, term: Term) -> String {
        match term {
            Term::Any => "_".into(),
            Term::Var(var @ ..26) => char::from(b'A' + var as u8).into(),
            Term::Var(var) => format!("V{var}"),
            Term::Constant(at) => match &self.plan.constants[at] {
                Constant::Value(value) => value.to_string(),
                Constant::Parameter(at) => format!("${}", self.plan.parameters[*at]),
                Constant::Now => "now".into(),
            },
        }
    }
}

fn list<T>(items: &[T], print: impl Fn(&T) -> String) -> String {
    Vec::from_iter(items.iter().map(print)).join(", ")
}
