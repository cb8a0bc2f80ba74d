//! Histories: scripts of writes, versions of programs, and constraints.

use super::body::Position;
use super::program::{state_after, world_with};
use super::{Generator, Kind, Relation, Scope};
use crate::Case;
use crate::oracle::parse;
use crate::oracle::store::{Permits, State};

const TRANSACTIONS: usize = 8;

/// Several transactions, and goals to ask as of each. With `constrained`, constraints come and go too.
pub fn history(seed: u64, constrained: bool) -> Case {
    history_from(Generator::new(seed), constrained)
}

/// The same with nulls, lists and long decimals among the values.
pub fn history_with_gaps(seed: u64, constrained: bool) -> Case {
    history_from(Generator { gaps: true, ..Generator::new(seed) }, constrained)
}

/// The same with the forms of [`program_with_forms`](super::program_with_forms), and `as of`.
pub fn history_with_forms(seed: u64) -> Case {
    let generator = Generator { forms: true, gaps: seed.is_multiple_of(3), ..Generator::new(seed) };
    let mut case = history_from(generator, seed.is_multiple_of(2));
    super::forms::name_columns(&mut case, seed);
    super::forms::read_the_past(&mut case, TRANSACTIONS as u64, seed);
    case
}

/// Writes of texts among others, with indexes that come and go, and goals that search.
pub fn history_with_search(seed: u64) -> Case {
    let mut generator = Generator { gaps: seed.is_multiple_of(3), ..Generator::new(seed) };
    let (facts, notes) =
        (generator.first_script().join("\n"), String::from_iter((0..4).map(|_| generator.note() + " ")));
    let (state, case, levels, constraints) = Default::default();
    let mut history = History { generator, state, case, levels, constraints };
    history.commit(&format!("relation note(c0, c1). {facts}"));
    history.commit(&notes);
    for line in 0..TRANSACTIONS {
        let writes = if line % 3 == 1 { history.write(0) } else { history.generator.writes_to_search() };
        history.commit(&writes);
    }
    let (rules, goals) = history.generator.searches(5 * seed as usize);
    for goal in goals {
        let view = history.generator.pick(&[crate::View::Ever, crate::View::Ever, crate::View::At(4)]);
        history.case.ask(&goal, view);
    }
    history.case.suppose(&rules);
    history.case
}

/// Loads and later news, one after another, under a stored count of the copies.
pub fn history_of_news(seed: u64) -> Case {
    let mut generator = Generator { gaps: seed.is_multiple_of(3), ..Generator::new(seed) };
    let (facts, counted) = (generator.first_script().join("\n"), generator.goal_over_copies());
    let (state, case, levels, constraints) = Default::default();
    let mut history = History { generator, state, case, levels, constraints };
    history.commit(&format!("{facts} program main {{ total(N) :- {counted}. materialize total. }}"));
    (0..4 * TRANSACTIONS).for_each(|_| history.news());
    history.case.ask("total(N)", crate::View::Ever).ask(history.generator.goal_over_copies(), crate::View::Ever);
    history.case
}

fn history_from(mut generator: Generator, constrained: bool) -> Case {
    generator.hazards &= generator.chance(50);
    let facts = generator.first_script();
    let state = state_after(&facts);
    let mut history = History { generator, state, case: Case::default(), levels: Vec::new(), constraints: Vec::new() };
    let early = history.generator.chance(70);
    let first = if early { history.main_program() } else { String::new() };
    history.state = State::default();
    if !history.commit(&format!("{}\n{first}", facts.join("\n"))) {
        history.levels.clear();
        history.commit(&facts.join("\n"));
    }
    for _ in 0..TRANSACTIONS {
        history.news();
        history.transaction(constrained);
    }
    history.finish()
}

struct History {
    generator: Generator,
    state: State,
    case: Case,
    /// The stored rules of each level.
    levels: Vec<Vec<String>>,
    constraints: Vec<String>,
}

impl History {
    /// Adds a script to the case if the oracle knows what it does, and says whether it commits.
    fn commit(&mut self, script: &str) -> bool {
        let (allow_existing, allow_drop) = (self.generator.chance(45), self.generator.chance(80));
        self.commit_with(script, Permits { allow_existing, allow_drop, ..Permits::default() })
    }

    /// Often a load, or later news of a statement. Either may come twice, which should change nothing more.
    fn news(&mut self) {
        let permits =
            Permits { load: self.generator.chance(50), distinct: self.generator.chance(15), ..Permits::default() };
        let script =
            if permits.load { Some(self.generator.rows(&self.state)) } else { self.generator.news(&self.state) };
        for _ in 0..self.generator.pick(&[0, 1, 1, 1, 1, 2]) {
            script.as_ref().inspect(|script| _ = self.commit_with(script, permits));
        }
    }

    fn commit_with(&mut self, script: &str, permits: Permits) -> bool {
        let Ok(verdict) = self.state.execute(&parse::script(script), permits, Case::SMALL) else { return false };
        self.case.write_with(script, permits);
        verdict.state.map(|state| self.state = state).is_some()
    }

    /// A lone retraction that a constraint refuses, if a few tries find one. Chance alone seldom does.
    fn offending_retraction(&mut self) -> Option<String> {
        let writes: Vec<_> = (0..30).map(|_| self.write(0)).collect();
        writes.into_iter().filter(|write| write.starts_with("retract")).find(|write| {
            let verdict = self.state.execute(&parse::script(write), Permits::default(), Case::SMALL);
            verdict.is_ok_and(|verdict| !verdict.violations.is_empty())
        })
    }

    fn transaction(&mut self, constrained: bool) {
        if !self.constraints.is_empty()
            && self.generator.chance(40)
            && let Some(retraction) = self.offending_retraction()
        {
            self.commit(&retraction);
        }
        let before = (self.levels.clone(), self.constraints.clone());
        let mut lines: Vec<_> = (0..self.generator.pick(&[1, 1, 2, 3, 4])).map(|line| self.write(line)).collect();
        let program = match self.generator.random.u8(..100) {
            roll if self.levels.is_empty() && roll < 70 || roll < 15 => self.main_program(),
            roll if constrained && !self.levels.is_empty() && (self.constraints.is_empty() || roll < 28) => {
                self.checks()
            }
            28..31 if !self.constraints.is_empty() => {
                self.constraints.clear();
                "drop program checks.".into()
            }
            28..33 if !self.levels.is_empty() && self.constraints.is_empty() => {
                self.levels.clear();
                "drop program main.".into()
            }
            _ => String::new(),
        };
        // A write that reads dropped rules is a static error, which the oracle would miss behind an earlier refusal.
        let must_wait = self.levels.is_empty() && lines.iter().any(|line| line.contains(":-"));
        let position = self.generator.random.usize(..=lines.len());
        lines.insert(if must_wait { lines.len() } else { position }, program);
        if !self.commit(&lines.join("\n")) {
            (self.levels, self.constraints) = before;
        }
    }

    /// The first version of the rules, or one that differs in one level or in what is materialized.
    fn main_program(&mut self) -> String {
        let generator = &mut self.generator;
        generator.stored = true;
        let (top, changed) = (generator.top_level(), generator.random.usize(..3));
        for level in 1..=top {
            if self.levels.len() < level || level == changed {
                let rules = generator.level_rules(level, &self.state, &self.levels[..level - 1].concat());
                self.levels.resize(self.levels.len().max(level), Vec::new());
                self.levels[level - 1] = rules;
            }
        }
        let mut lines = self.levels.concat();
        for relation in generator.relations.clone() {
            lines.extend(
                (relation.level > 0 && generator.chance(35)).then(|| format!("materialize {}.", relation.name)),
            );
        }
        generator.random.shuffle(&mut lines);
        format!("program main {{ {} }}", lines.join("\n"))
    }

    /// A version of the constraints that adds one or alters one. Most hold, or nearly, when they are added.
    fn checks(&mut self) -> String {
        let position = self.generator.random.usize(..=self.constraints.len().min(2));
        let mut world = self.state.own_world(Case::SMALL);
        let mut candidates: Vec<_> = (0..6).map(|_| self.generator.constraint(position)).collect();
        let wanted = self.generator.pick(&[0, 0, 1, 2]);
        candidates.sort_by_cached_key(|constraint| {
            let violations = world.ask(&parse::constraint(constraint).violations(), &crate::View::Ever.shown(false));
            violations.map_or(usize::MAX, |expected| expected.rows.len().abs_diff(wanted))
        });
        self.constraints.splice(position..self.constraints.len().min(position + 1), candidates.drain(..1));
        format!("program checks {{ {} }}", self.constraints.join("\n"))
    }

    fn write(&mut self, line: usize) -> String {
        let generator = &mut self.generator;
        generator.stored = false;
        let writable = |relation: &&Relation| relation.stored && !relation.columns.contains(&Kind::Statement);
        let relation = generator.pick(&generator.relations.iter().filter(writable).cloned().collect::<Vec<_>>());
        let timeless = generator.chance(if relation.timeless { 70 } else { 6 });
        let validity = if timeless { String::new() } else { generator.validity() };
        let live: Vec<_> = self.state.live().filter(|statement| statement.relation != "source").collect();
        let old = generator.random.choice(live).map(|statement| {
            let tuple: Vec<_> = statement.tuple.iter().map(parse::spelling).collect();
            (statement.id, format!("{}({})", statement.relation, tuple.join(", ")))
        });
        match (generator.random.u8(..100), old) {
            (0..20, Some((_, tuple))) => format!("retract {tuple}{validity}."),
            (20..27, Some((id, _))) => format!("retract #{id}{validity}."),
            (27..33, Some((_, tuple))) => format!("{tuple}{validity}."),
            (33..43, _) => format!("retract {}{validity}.", generator.pattern(&relation)),
            (43..57, _) => {
                let levels = if self.levels.is_empty() { 0 } else { generator.top_level() };
                generator.write_where(&relation, levels)
            }
            (57..62, _) => format!("{}{validity} as S{line}. source(S{line}, a).", generator.tuple(&relation)),
            (62, _) => format!("{} from time(3) to time({}).", generator.tuple(&relation), generator.pick(&[2, 3])),
            (63..78, _) => {
                let keyed = generator.relations.iter().find(|relation| relation.key > 0).cloned().unwrap_or(relation);
                format!("{} from time({}).", generator.tuple(&keyed), generator.instant())
            }
            _ => format!("{}{validity}.", generator.tuple(&relation)),
        }
    }

    /// Adds goals, and sometimes local rules and suppositions for them to see.
    fn finish(mut self) -> Case {
        let generator = &mut self.generator;
        let mut rules = self.levels.concat();
        generator.stored = false;
        if !rules.is_empty() && generator.chance(35) {
            let level = generator.top_level() + 1;
            let keyless = |relation: &&Relation| relation.key == 0 && !relation.columns.contains(&Kind::Statement);
            let extended = generator.pick(&generator.relations.iter().filter(keyless).cloned().collect::<Vec<_>>());
            let supposed = format!("{}{}.", generator.tuple(&extended), generator.validity());
            generator.add_level("l", level);
            let local = generator.level_rules(level, &self.state, &rules);
            self.case.suppose(&format!("extend {supposed}\n{}", local.join("\n")));
            rules.extend(local.into_iter().chain([supposed]));
        }
        generator.add_goals(&mut self.case, 3, &mut world_with(&self.state, &rules));
        self.case.ask(generator.goal_over_copies(), crate::View::Ever);
        self.case.ask("ever e0(A, B) as S, sys_statement(S, Relation, Added)", crate::View::Default);
        self.case.ask("sys_value(S, Relation, Column, Value)", crate::View::Ever);
        self.case.ask("e0(A, _) as S, sys_value(S, _, 2, B), sys_value(_, Relation, Column, A)", crate::View::Default);
        self.case
    }
}

impl Generator {
    fn top_level(&self) -> usize {
        self.relations.iter().map(|relation| relation.level).max().unwrap_or(0)
    }

    fn first_script(&mut self) -> Vec<String> {
        self.add_stored_relations();
        let (key, value) = (self.pick(&[1, 1, 2]), self.kind());
        self.add_relation("k", [vec![Kind::Number; key], vec![value]].concat(), 0).key = key;
        let mut facts: Vec<_> = self.relations.clone().iter().flat_map(|relation| self.first_facts(relation)).collect();
        let source = self.add_relation("", vec![Kind::Statement, Kind::String], 0);
        source.name = "source".into();
        facts.extend([source.declaration(), "e2(1) from time(20) to time(21) as S. source(S, b).".into()]);
        for level in 1..=self.random.usize(1..3) {
            facts.extend(self.add_level("d", level));
        }
        facts
    }

    fn pattern(&mut self, relation: &Relation) -> String {
        if relation.columns == [Kind::Number; 2] && self.chance(15) {
            return format!("{}(X, X)", relation.name);
        }
        let argument = |&kind: &Kind| if self.chance(55) { "_".into() } else { self.given(kind) };
        relation.atom(&relation.columns.iter().map(argument).collect::<Vec<_>>())
    }

    /// `assert … :-` or `retract … :-`, over the relations up to `levels`.
    fn write_where(&mut self, relation: &Relation, levels: usize) -> String {
        self.begin(levels + 1, false);
        let (mut scope, at) = (Scope::new(), Position { depth: 2, ..Position::TOP });
        let mut literals = self.literals(1, at, &mut scope);
        let mut head = self.head_tuple(relation, &mut scope, &mut literals);
        if self.chance(25) {
            head += &self.validity();
        }
        format!("{} {head} :- {}.", self.pick(&["assert", "retract"]), self.conjunction(literals, &scope, &[]))
    }

    fn constraint(&mut self, number: usize) -> String {
        self.stored = true;
        self.begin(self.top_level() + 1, false);
        let name = format!("constraint c{number}{}", if self.chance(10) { " warn" } else { "" });
        let (mut scope, at) = (Scope::new(), Position { depth: 2, ..Position::TOP });
        let literals = if self.chance(8) { Vec::new() } else { self.literals(2, at, &mut scope) };
        let body = self.conjunction(literals, &scope, &[]);
        if !body.is_empty() && self.chance(50) {
            return format!("{name} :- {body}.");
        }
        let literals = if self.chance(25) { vec![self.test(&scope)] } else { self.literals(1, at, &mut scope) };
        format!("{name}: {body} => {}.", self.conjunction(literals, &scope, &[]))
    }
}
