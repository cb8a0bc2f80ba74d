//! Rules in levels, each of which recurses only with itself, and goals over them.

use super::body::Position;
use super::{Generator, Kind, Relation, Scope};
use crate::oracle::parse;
use crate::oracle::store::{Permits, State};
use crate::oracle::world::World;
use crate::{Case, View};

/// The shapes that engines treat specially, by the arity of `h`, the level being defined. `e` is a lower graph.
const SHAPES: [&[(&str, &[&str])]; 3] = [
    &[
        ("B", &["h(A)", "e(A, B)"]),
        ("A", &["h(B)", "e(A, B)"]),
        ("C", &["h(A)", "h(B)", "e(A, C)", "e(B, C)", "A != B"]),
        ("A", &["h(A)"]),
        ("A + 1", &["h(A)", "A < 5"]),
        ("A", &["e(A, B)", "e(B, C)", "e(C, D)", "e(D, A)"]),
    ],
    &[
        ("A, C", &["h(A, B)", "e(B, C)"]),
        ("A, C", &["e(A, B)", "h(B, C)"]),
        ("A, C", &["h(A, B)", "e(B, C)"]),
        ("A, C", &["e(A, B)", "h(B, C)"]),
        ("A, C", &["h(A, B)", "h(B, C)"]),
        ("B, A", &["h(A, B)"]),
        ("C, A", &["h(A, B)", "e(B, C)"]),
        ("A, D", &["e(B, A)", "h(B, C)", "e(C, D)"]),
        ("A, C", &["h(A, B)", "e(B, C)", "e(C, A)"]),
        ("A, C", &["h(A, B)", "e(B, C)", "A != C"]),
        ("A, A", &["h(A, _)"]),
    ],
    &[
        ("A, C, K", &["h(A, B, K)", "e(B, C)"]),
        ("K, A, C", &["e(A, B)", "h(K, B, C)"]),
        ("A, K, C", &["h(A, K, B)", "h(B, K, C)"]),
        ("A, C, K + 1", &["h(A, B, K)", "e(B, C)", "K < 4"]),
        ("B, C, A", &["h(A, B, C)"]),
        ("A, B, C", &["e(A, B)", "e(B, C)", "e(C, A)"]),
    ],
];
const SEEDS: [(&str, &[&str]); 3] = [("A", &["e(A, _)"]), ("A, B", &["e(A, B)"]), ("A, B, C", &["e(A, B)", "e(C, _)"])];

/// One script of facts and rules, and goals to ask of it.
pub fn program(seed: u64) -> Case {
    program_from(Generator::new(seed))
}

/// The same with nulls, lists and long decimals among the values.
pub fn program_with_gaps(seed: u64) -> Case {
    program_from(Generator { gaps: true, nested_lists: true, ..Generator::new(seed) })
}

/// The same with variables that are local to a side of `;`, operators that bind each other's, and named columns.
pub fn program_with_forms(seed: u64) -> Case {
    let mut case = program_from(Generator { forms: true, gaps: seed.is_multiple_of(3), ..Generator::new(seed) });
    super::forms::name_columns(&mut case, seed);
    case
}

pub(super) fn program_from(mut generator: Generator) -> Case {
    generator.add_stored_relations();
    let (mut facts, mut rules) = (Vec::new(), Vec::new());
    for relation in generator.relations.clone() {
        facts.extend(generator.first_facts(&relation));
    }
    generator.stored = generator.chance(50);
    let levels = generator.random.usize(1..4);
    for level in 1..=levels {
        facts.extend(generator.add_level("d", level));
        rules.extend(generator.level_rules(level, &state_after(&facts), &rules));
    }
    generator.random.shuffle(&mut rules);
    let (mut case, state) = (Case::default(), state_after(&facts));
    if generator.stored {
        case.write(&format!("{}\nprogram main {{ {} }}", facts.join("\n"), rules.join("\n")));
    } else {
        case.write(&facts.join("\n")).suppose(&rules.join("\n"));
    }
    generator.add_goals(&mut case, 5, &mut world_with(&state, &rules));
    case
}

pub(super) fn state_after(facts: &[String]) -> State {
    let verdict = State::default().execute(&parse::script(&facts.join("\n")), Permits::default(), Case::SMALL);
    verdict.ok().and_then(|verdict| verdict.state).expect("first facts are always accepted")
}

/// The statements of `state` under `rules` alone.
pub(super) fn world_with(state: &State, rules: &[String]) -> World {
    let rules: String = rules.iter().map(|rule| format!("extend {rule}\n")).collect();
    state.world(&State::default(), &parse::script(&rules), &state.stored_relations(), Case::SMALL)
}

impl Generator {
    /// Adds the relations of a level, and returns the statements that some of them have beside their rules.
    pub(super) fn add_level(&mut self, prefix: &str, level: usize) -> Vec<String> {
        let graph = self.chance(45).then(|| vec![Kind::Number; self.pick(&[1, 2, 2, 2, 3])]);
        let stored = prefix == "d" && self.chance(if self.forms { 50 } else { 15 });
        let mut facts = Vec::new();
        for _ in 0..self.pick(&[1, 1, 2]) {
            let mut columns = graph.clone().unwrap_or_else(|| self.columns());
            if graph.is_none() && !stored && self.chance(10) {
                columns.push(self.pick(&[Kind::Node, Kind::Statement]));
            }
            self.add_relation(prefix, columns, level).stored = stored;
            facts.extend(self.relations.last().filter(|_| stored).cloned().map(|relation| self.first_facts(&relation)));
        }
        facts.concat()
    }

    /// Rules for a level that the oracle can finish, and that mostly give rows.
    pub(super) fn level_rules(&mut self, level: usize, state: &State, lower: &[String]) -> Vec<String> {
        let own: Vec<_> = self.relations.iter().filter(|relation| relation.level == level).cloned().collect();
        let mut rules: Vec<_> = own.iter().map(|relation| format!("{} :- 0 = 1.", self.tuple(relation))).collect();
        let placeholders = rules.len();
        for position in 0..own.len() + self.pick(&[0, 1, 1, 2, 2, 3]) {
            let relation = own.get(position).cloned().unwrap_or_else(|| self.pick(&own));
            let recursive = position > 0 && self.chance(if position < own.len() { 40 } else { 75 });
            for attempts_left in (0..8).rev() {
                let rule = self.rule(&relation, &own, recursive);
                let mut world = world_with(state, &[lower, &rules, std::slice::from_ref(&rule)].concat());
                let rows = world.conclude(&parse::rule(&rule)).map(|expected| expected.rows.len());
                let finishes = own.iter().all(|relation| world.faults_of(&relation.name).is_ok());
                if finishes && rows.is_ok_and(|rows| rows > 0 || attempts_left < 2 || self.chance(8)) {
                    rules.push(rule);
                    break;
                }
            }
        }
        // A placeholder stays only where no rule came to define its relation.
        let defined = rules.split_off(placeholders);
        let heads: Vec<_> =
            defined.iter().flat_map(|rule| parse::rule(rule).heads).map(|head| head.atom.relation).collect();
        let undefined = own.iter().zip(rules).filter(|(relation, _)| !heads.contains(&relation.name));
        undefined.map(|(_, placeholder)| placeholder).chain(defined).collect()
    }

    fn rule(&mut self, relation: &Relation, own: &[Relation], recursive: bool) -> String {
        self.begin(relation.level, recursive);
        let is_graph =
            (1..4).contains(&relation.columns.len()) && relation.columns.iter().all(|&kind| kind == Kind::Number);
        if is_graph
            && own.iter().all(|other| other.columns == relation.columns)
            && self.chance(if recursive { 65 } else { 45 })
        {
            return self.shaped_rule(relation, own);
        }
        if self.stored && !recursive && !relation.columns.contains(&Kind::Statement) && self.chance(5) {
            return format!("{}{}.", self.tuple(relation), self.validity());
        }
        let mut scope = Scope::new();
        let mut literals = self.literals(3, Position::TOP, &mut scope);
        let mut heads = vec![self.head(relation, &mut scope, &mut literals)];
        if self.chance(12) {
            let other = self.pick(own);
            heads.push(self.head(&other, &mut scope, &mut literals));
        }
        format!("{} :- {}.", heads.join(", "), self.conjunction(literals, &scope, &[]))
    }

    fn shaped_rule(&mut self, relation: &Relation, own: &[Relation]) -> String {
        let arity = relation.columns.len();
        let (head, atoms) = if self.recursive { self.pick(SHAPES[arity - 1]) } else { SEEDS[arity - 1] };
        let is_graph = |other: &&Relation| other.level < relation.level && other.columns == [Kind::Number; 2];
        let graphs: Vec<_> = self.relations.iter().filter(is_graph).cloned().collect();
        let (graph, timed) = (self.pick(&graphs), self.chance(35));
        let mut literal = |atom: &&str| {
            let name = match atom.as_bytes()[0] {
                b'h' => self.pick(own).name,
                b'e' if self.chance(75) => graph.name.clone(),
                b'e' => self.pick(&graphs).name,
                _ => return atom.to_string(),
            };
            format!("{} {name}{}", if timed && self.chance(55) { self.operator() } else { String::new() }, &atom[1..])
        };
        let mut literals: Vec<_> = atoms.iter().map(&mut literal).collect();
        let named = ["A", "B", "C", "D", "K"].into_iter().filter(|name| atoms.concat().contains(name));
        let mut scope: Scope = named.map(|name| (name.into(), Kind::Number)).collect();
        self.owes_recursion = false;
        if self.chance(35) {
            literals.push(self.literal(Position { depth: 2, ..Position::TOP }, &mut scope));
        }
        let head = format!("{}({head})", relation.name);
        let head = if timed { self.timed_head(head, &scope) } else { head };
        format!("{head} :- {}.", self.conjunction(literals, &scope, &[]))
    }

    /// A head over `scope`, adding a literal where nothing can fill a column.
    pub(super) fn head_tuple(&mut self, relation: &Relation, scope: &mut Scope, literals: &mut Vec<String>) -> String {
        if relation.columns.contains(&Kind::Statement) && self.variable(Kind::Statement, scope).is_none() {
            literals.push(format!("ever e2(_) as {}", self.fresh(Kind::Statement, scope)));
        }
        let mut unused = scope.clone();
        let argument = |&kind: &Kind| match self.variable(kind, &unused).filter(|_| self.chance(80)) {
            Some(variable) => {
                unused.retain(|other| other.0 != variable);
                variable
            }
            None if self.chance(60) => self.result(kind, scope),
            None => self.term(kind, scope),
        };
        let mut arguments = Vec::from_iter(relation.columns.iter().map(argument));
        // The oracle knows nothing of types, and a key refuses `null`.
        arguments
            .iter_mut()
            .take(relation.key)
            .filter(|_| self.gaps)
            .for_each(|key| *key = format!("coalesce({key}, 0)"));
        relation.atom(&arguments)
    }

    fn head(&mut self, relation: &Relation, scope: &mut Scope, literals: &mut Vec<String>) -> String {
        let tuple = self.head_tuple(relation, scope, literals);
        self.timed_head(tuple, scope)
    }

    pub(super) fn timed_head(&mut self, tuple: String, scope: &Scope) -> String {
        let mut time =
            || if self.chance(25) { self.expression(Kind::Time, scope, 0) } else { self.term(Kind::Time, scope) };
        let (from, to) = (time(), time());
        match self.random.u8(..100) {
            0..12 => format!("{}{} {tuple}", self.pick(&["always_past", "always_future"]), self.window()),
            12..16 => format!("{tuple} at {from}"),
            16..20 => format!("{tuple} from {from}"),
            20..24 => format!("{tuple} to {to}"),
            24..30 => format!("{tuple} from {from} to {to}"),
            30..55 if self.recursive => format!("{tuple} from time(-6) to time(18)"),
            _ => tuple,
        }
    }

    /// Goals that mostly have rows in `world`.
    pub(super) fn add_goals(&mut self, case: &mut Case, count: usize, world: &mut World) {
        self.stored = false;
        for _ in 0..count {
            for attempts_left in (0..6).rev() {
                let (goal, view) = (self.goal(), self.view());
                let rows = world.ask(&parse::goal(&goal), &view.shown(true)).map(|expected| expected.rows.len());
                if rows.is_ok_and(|rows| rows > 0 || attempts_left == 0 || self.chance(8)) {
                    case.ask(&goal, view);
                    break;
                }
            }
        }
    }

    fn view(&mut self) -> View {
        let from = self.instant();
        match self.random.u8(..20) {
            0..10 => View::Ever,
            10..14 => View::At(from),
            14 => View::At(self.pick(&[-500, 500])),
            15..18 => View::During(from, from + self.random.i64(1..7)),
            18 => self.pick(&[View::During(from, i64::MAX), View::During(i64::MIN, from)]),
            _ => View::Default,
        }
    }

    /// Mostly one derived relation, with each argument free, given, or bound by another literal.
    fn goal(&mut self) -> String {
        let top = self.relations.iter().map(|relation| relation.level).max().unwrap_or(0);
        self.begin(top + 1, false);
        let mut scope = Scope::new();
        if self.chance(25) {
            let literals = self.literals(2, Position::TOP, &mut scope);
            return self.conjunction(literals, &scope, &[]);
        }
        let lowest = if self.chance(60) { top } else { 1 };
        let derived: Vec<_> = self.relations.iter().filter(|relation| relation.level >= lowest).cloned().collect();
        let (relation, mut literals) = (self.pick(&derived), Vec::new());
        for _ in 0..self.pick(&[1, 1, 1, 1, 2]) {
            let argument = |&kind: &Kind| match self.random.u8(..10) {
                0..3 if kind != Kind::Statement => self.given(kind),
                3 => self.variable(kind, &scope).unwrap_or_else(|| "_".into()),
                4 | 5 if kind == Kind::Number => {
                    let name = self.fresh(kind, &mut scope);
                    literals
                        .push(self.pick(&["e2(@)", "ever e1(1, @)", "@ = 1", "between(1, 2, @)"]).replace('@', &name));
                    name
                }
                _ => self.fresh(kind, &mut scope),
            };
            let arguments: Vec<_> = relation.columns.iter().map(argument).collect();
            literals.push(relation.atom(&arguments));
        }
        if self.chance(if self.hazards { 40 } else { 10 }) {
            literals.push(if self.chance(50) { self.test(&scope) } else { self.assignment(&mut scope) });
        }
        self.conjunction(literals, &scope, &[])
    }
}
