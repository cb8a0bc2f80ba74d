//! Bodies. Each literal is written so that those before it make it safe, and then they are shuffled.

use super::{Generator, Kind, Relation, Scope};

/// Where in a body a formula stands.
#[derive(Clone, Copy)]
pub struct Position {
    /// How many more formulas may nest inside it.
    pub depth: u8,
    /// Whether it may bind new variables.
    pub binds: bool,
    /// Whether it is outside every `not` and aggregate, and so may recurse.
    pub positive: bool,
}

impl Position {
    pub const TOP: Self = Self { depth: 3, binds: true, positive: true };

    fn inner(self) -> Self {
        Self { depth: self.depth.saturating_sub(1), ..self }
    }
}

impl Generator {
    /// An atom, perhaps under operators, and then up to `more` other literals.
    pub(super) fn literals(&mut self, more: usize, at: Position, scope: &mut Scope) -> Vec<String> {
        let mut literals = vec![self.reading(at, scope)];
        literals.extend((0..self.random.usize(..=more)).map(|_| self.literal(at, scope)));
        literals
    }

    /// Shuffles and joins literals, with the guards that are due. One about an `outer` variable may wait.
    pub(super) fn conjunction(&mut self, mut literals: Vec<String>, scope: &Scope, outer: &[(String, Kind)]) -> String {
        for (variable, guard) in std::mem::take(&mut self.guards) {
            let is_in = |scope: &[(String, Kind)]| scope.iter().any(|known| known.0 == variable);
            if !is_in(scope) || is_in(outer) && self.chance(60) {
                self.guards.push((variable, guard));
            } else {
                literals.push(guard);
            }
        }
        self.random.shuffle(&mut literals);
        literals.join(", ")
    }

    pub(super) fn literal(&mut self, at: Position, scope: &mut Scope) -> String {
        let nests = at.depth > 0;
        if self.calendars && self.chance(20) {
            return self.calendar_literal(at, scope);
        }
        if self.gaps && self.chance(20) {
            return self.list_literal(at, scope);
        }
        match self.random.u8(..100) {
            0..14 => self.test(scope),
            14..23 if at.binds => self.assignment(scope),
            23..27 => self.between(at, scope),
            27..43 if nests => self.negation(at.inner(), scope),
            43..56 if nests => self.aggregate(at, scope),
            56..60 if nests => format!("{} ({})", self.operator(), self.literal(at.inner(), scope)),
            _ => self.reading(at, scope),
        }
    }

    /// A literal that reads a relation in a position that can bind.
    pub(super) fn reading(&mut self, at: Position, scope: &mut Scope) -> String {
        if self.forms && at.depth > 0 && self.chance(25) {
            return if at.binds && self.chance(40) {
                self.circle(at, scope)
            } else {
                self.disjunction(at.inner(), scope)
            };
        }
        match self.random.u8(..100) {
            0..22 if at.depth > 0 => format!("{} ({})", self.operator(), self.operand(at.inner(), scope)),
            22..31 if at.depth > 0 => self.bridge(at.inner(), scope),
            31..39 if at.depth > 0 => self.disjunction(at.inner(), scope),
            _ => {
                let relation = self.relation(at);
                self.atom(&relation, at, scope, &mut Vec::new())
            }
        }
    }

    fn operand(&mut self, at: Position, scope: &mut Scope) -> String {
        let (outer, more) = (scope.clone(), self.pick(&[0, 0, 2]));
        let literals = self.literals(more, at, scope);
        self.conjunction(literals, scope, &outer)
    }

    pub(super) fn window(&mut self) -> String {
        let near = self.pick(&[0, 0, 0, 1, 1, 2, 3]);
        match self.random.u8(..10) {
            0..2 => String::new(),
            2 => format!("[{near}ms, inf]"),
            _ => format!("[{near}ms, {}ms]", near + self.pick(&[0, 0, 1, 2, 4])),
        }
    }

    pub(super) fn operator(&mut self) -> String {
        match self.pick(&["ever", "past", "future", "always_past", "always_future"]) {
            "ever" => "ever".into(),
            name => format!("{name}{}", self.window()),
        }
    }

    fn bridge(&mut self, at: Position, scope: &mut Scope) -> String {
        let held_recurses = self.owes_recursion && self.chance(30);
        self.owes_recursion &= !held_recurses;
        let trigger = self.operand(at, scope);
        self.owes_recursion |= held_recurses;
        let at = Position { binds: false, ..at };
        let held = if !held_recurses && self.chance(40) { self.negation(at, scope) } else { self.operand(at, scope) };
        format!("({held}) {}{} ({trigger})", self.pick(&["since", "until"]), self.window())
    }

    /// Two operators, each of which binds a variable that the other tests.
    fn circle(&mut self, at: Position, scope: &mut Scope) -> String {
        let (names, at) = ([(); 2].map(|()| self.fresh_name()), Position { binds: false, ..at });
        let sides = [[0, 1], [1, 0]].map(|[own, other]| {
            let mut relation = self.relation(at);
            if !relation.columns.contains(&Kind::Number) {
                relation = self.relations[0].clone();
            }
            let (own, other, mut inner) = (&names[own], &names[other], scope.clone());
            let atom = self.atom(&relation, at, &mut inner, &mut vec![(own.clone(), Kind::Number)]);
            let test = self.pick(&["X <= Y", "X != Y", "not e0(X, Y)", "not e2(Y)", "(X = 1 ; e2(Y), Y >= X)"]);
            let body = self.conjunction(vec![atom, test.replace('X', own).replace('Y', other)], &inner, scope);
            format!("{} ({body})", self.operator())
        });
        scope.extend(names.map(|name| (name, Kind::Number)));
        sides.join(", ")
    }

    /// Every branch binds the same new variables, beside any of its own.
    fn disjunction(&mut self, at: Position, scope: &mut Scope) -> String {
        let count = if at.binds { self.pick(&[0, 1, 1, 1, 2]) } else { 0 };
        let new: Scope = (0..count).map(|_| (self.fresh_name(), Kind::Number)).collect();
        let at = Position { binds: self.forms, ..at };
        let (mut branches, count, first) = (Vec::new(), self.pick(&[2, 2, 2, 3]), self.named);
        let mut last = first;
        for position in 0..count {
            // Two sides of three give their own variables the same names.
            if self.forms && count == 3 {
                last = [0, 1].map(|at| last[at].max(self.named[at]));
                self.named = if position == 1 { first } else { last };
            }
            let (mut wanted, mut inner, mut literals) = (new.clone(), scope.clone(), Vec::new());
            if self.chance(85) {
                let relation = self.relation(at);
                let operator = if self.chance(30) { self.operator() } else { String::new() };
                literals.push(format!("{operator} {}", self.atom(&relation, at, &mut inner, &mut wanted)));
            }
            for (name, kind) in wanted {
                literals.push(format!("{name} = {}", self.result(kind, &inner)));
                inner.push((name, kind));
            }
            if literals.is_empty() || self.chance(30) {
                literals.push(self.literal(at, &mut inner));
            }
            branches.push(self.conjunction(literals, &inner, scope));
        }
        scope.extend(new);
        self.random.shuffle(&mut branches);
        format!("({})", branches.join(" ; "))
    }

    fn negation(&mut self, at: Position, scope: &Scope) -> String {
        let (with_locals, mut inner) = (self.chance(40), scope.clone());
        let at = Position { positive: false, binds: with_locals, ..at };
        let mut literals = vec![self.reading(at, &mut inner)];
        if with_locals {
            literals.push(if self.chance(50) { self.test(&inner) } else { self.literal(at, &mut inner) });
        }
        format!("not ({})", self.conjunction(literals, &inner, scope))
    }

    fn aggregate(&mut self, at: Position, scope: &mut Scope) -> String {
        let (was_in_braces, mut inner) = (std::mem::replace(&mut self.in_braces, true), scope.clone());
        let mut literals = self.literals(1, Position { binds: true, positive: false, ..at.inner() }, &mut inner);
        if self.chance(25) {
            literals.push(self.test(&inner));
        }
        let function = self.pick(&["count", "count", "sum", "sum", "min", "max", "mean"]);
        let (function, (value, kind)) = match self.gaps && self.chance(45) {
            true => self.ranked(&inner),
            false => (function, self.aggregated(function, &inner)),
        };
        let body = self.conjunction(literals, &inner, scope);
        self.in_braces = was_in_braces;
        if !was_in_braces {
            // The next aggregate uses the same names for other locals.
            self.named[1] = 0;
            self.guards.retain(|guard| scope.iter().any(|variable| variable.0 == guard.0));
        }
        let known = self.variable(kind, scope).filter(|_| !at.binds || self.chance(12));
        match known.or_else(|| at.binds.then(|| self.fresh(kind, scope))) {
            Some(result) => format!("{result} = {function} {value} : {{ {body} }}"),
            None => self.test(scope),
        }
    }

    /// What an aggregate ranges over, and the kind of its result.
    pub(super) fn aggregated(&mut self, function: &str, scope: &Scope) -> (String, Kind) {
        match (function, scope.last().cloned()) {
            ("count", _) => (String::new(), Kind::Number),
            ("min" | "max", Some((name, kind @ (Kind::String | Kind::Time | Kind::Duration | Kind::List)))) => {
                (name, kind)
            }
            ("sum" | "mean", Some((name, Kind::Mixed))) if self.hazards => (name, Kind::Number),
            _ if self.chance(30) => (self.result(Kind::Number, scope), Kind::Number),
            (_, Some((name, Kind::Number))) => (name, Kind::Number),
            _ => (self.term(Kind::Number, scope), Kind::Number),
        }
    }

    pub(super) fn assignment(&mut self, scope: &mut Scope) -> String {
        let kind = self.random.choice(&*scope).map_or(Kind::Number, |variable| variable.1);
        let value = if self.chance(80) { self.result(kind, scope) } else { self.term(kind, scope) };
        let name = self.fresh(kind, scope);
        if self.chance(70) { format!("{name} = {value}") } else { format!("{value} = {name}") }
    }

    fn between(&mut self, at: Position, scope: &mut Scope) -> String {
        let mut end = |shift: u8| match self.variable(Kind::Number, scope).filter(|_| self.chance(40)) {
            Some(variable) => format!("floor({variable}) mod 3 + {shift}"),
            None => (self.random.u8(..2) + shift).to_string(),
        };
        let (low, high) = (end(0), end(1));
        let each =
            if at.binds && self.chance(65) { self.fresh(Kind::Number, scope) } else { self.term(Kind::Number, scope) };
        format!("between({low}, {high}, {each})")
    }

    /// A relation that may be read here. Derived ones are favoured, so that rules build on each other.
    fn relation(&mut self, at: Position) -> Relation {
        let own_level = at.positive && self.recursive && (std::mem::take(&mut self.owes_recursion) || self.chance(15));
        let lowest = usize::from(self.level > 1 && self.chance(35));
        let fits = |level: usize| if own_level { level == self.level } else { (lowest..self.level).contains(&level) };
        let choices: Vec<_> = self.relations.iter().filter(|relation| fits(relation.level)).collect();
        self.random.choice(choices).unwrap_or(&self.relations[0]).clone()
    }

    /// An atom, which binds those of `wanted` that fit its columns.
    pub(super) fn atom(&mut self, relation: &Relation, at: Position, scope: &mut Scope, wanted: &mut Scope) -> String {
        let before = scope.clone();
        let argument = |&kind: &Kind| match wanted.iter().position(|variable| variable.1 == kind) {
            Some(position) => scope.push_mut(wanted.remove(position)).0.clone(),
            None if relation.columns.len() > 4 && self.chance(50) => "_".into(),
            None => self.argument(kind, at, scope, &before),
        };
        let mut text = relation.atom(&relation.columns.iter().map(argument).collect::<Vec<_>>());
        let stratified = relation.level < self.level;
        if relation.stored && stratified && self.chance(10) {
            text += &format!(" as {}", self.bound_by_suffix(Kind::Statement, at, scope));
        }
        match self.random.u8(..100) {
            80.. if self.calendars => text + " during " + self.pick(&super::calendars::BESIDE_THE_EPOCH),
            0..2 if !self.stored => text + " at now",
            0..5 => text + " at " + &self.term(Kind::Time, &before),
            5..7 => text + " at " + &self.expression(Kind::Time, &before, 0),
            7..17 if stratified => {
                let ends = self.pick(&[&["from", "to"][..], &["from", "to"], &["from"], &["to"]]);
                ends.iter()
                    .fold(text, |text, end| format!("{text} {end} {}", self.bound_by_suffix(Kind::Time, at, scope)))
            }
            _ => text,
        }
    }

    fn bound_by_suffix(&mut self, kind: Kind, at: Position, scope: &mut Scope) -> String {
        let known = self.variable(kind, scope).filter(|_| self.chance(if at.binds { 10 } else { 50 }));
        known.unwrap_or_else(|| if at.binds && self.chance(85) { self.fresh(kind, scope) } else { "_".into() })
    }

    fn argument(&mut self, kind: Kind, at: Position, scope: &mut Scope, before: &Scope) -> String {
        let known = if self.chance(12) { self.variable(kind, scope) } else { self.variable(kind, before) };
        match (self.random.u8(..100), known) {
            (50.., _) if kind == Kind::List && self.chance(70) => self.list_pattern(at, scope),
            (0..9, _) if kind != Kind::Statement => self.given(kind),
            (9..14, Some(_)) => self.expression(kind, scope, 0),
            (14..26, _) => "_".into(),
            (roll, Some(known)) if roll < 66 || !at.binds && roll < 90 => known,
            _ if at.binds => self.fresh(kind, scope),
            _ => "_".into(),
        }
    }
}
