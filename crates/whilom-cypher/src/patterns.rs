//! `MATCH`: a pattern and its `WHERE`, as literals.
//!
//! Labels and single relationships come first, as their order does not matter. A relationship of variable length starts
//! from the nodes that everything before it leaves, so each test is added as soon as its variables are bound.

use open_cypher::Span;
use open_cypher::ast::{
    Expr, ExprKind, LabelExpression, MapEntry, Name, NodePattern, PathFactor, PathFactorKind, Pattern, PatternPart,
    QuantifierKind, RelationshipDirection, RelationshipPattern,
};
use whilom::{ErrorCode, Result};
use whilom_core::Function;

use crate::compiler::Compiler;
use crate::graph::{Links, lists_nodes, parts};
use crate::operators::{DISJOINT, PATH};
use crate::paths::{Lengths, Run, Wanted};
use crate::survey::{Survey, conjuncts};
use crate::tree::{self, Term, apply, constant, differs, equal, is_true, list, null};
use crate::typed::{Kind, Typed};
use crate::uniqueness::Clash;

/// A condition that waits for the pattern's variables.
enum Test<'q> {
    Condition(&'q Expr),
    /// Of the node or the relationship with this name.
    Property(String, &'q MapEntry),
    Labels(String, &'q LabelExpression),
}

impl Test<'_> {
    fn names(&self) -> Vec<&str> {
        match self {
            Self::Condition(condition) => Survey::of([*condition]).names(),
            Self::Property(owner, entry) => [Survey::of([&entry.value]).names(), vec![owner]].concat(),
            Self::Labels(owner, _) => vec![owner],
        }
    }
}

/// One relationship of a pattern, or a run of them. Its ends are named as they are written, from left to right.
struct Hop<'q> {
    name: String,
    ends: [String; 2],
    links: Links<'q>,
    lengths: Option<Lengths>,
    /// `Some` for `shortestPath`, with `true` for `allShortestPaths`.
    shortest: Option<bool>,
    /// Whether anything needs its relationships, and whether anything needs their number.
    is_listed: bool,
    is_measured: bool,
    span: Span,
    /// Once it is matched: its relationship or the list of them, if that was needed, and their number.
    found: Option<Term>,
    length: Term,
}

/// A pattern that is being translated. What the pattern does not name has a name that no user can write.
#[derive(Default)]
struct Matching<'q> {
    /// The nodes that the rows did not have before.
    nodes: Vec<String>,
    hops: Vec<Hop<'q>>,
    /// Each named path, with its first node and the positions of its hops.
    paths: Vec<(&'q Name, String, std::ops::Range<usize>)>,
    tests: Vec<Test<'q>>,
    /// The names that are not bound yet.
    unbound: Vec<String>,
    unnamed: Vec<String>,
    /// The new nodes that have a test of their own.
    tested: Vec<String>,
    clashes: Vec<Clash>,
}

impl<'q> Compiler<'q> {
    /// Gives each row one for each match. Unless `counts_rows`, a match may come any number of times but none.
    /// `path` names the pattern's one path, where the pattern itself cannot.
    pub fn match_pattern(
        &mut self,
        pattern: &'q Pattern,
        path: Option<&'q Name>,
        filter: Option<&'q Expr>,
        counts_rows: bool,
    ) -> Result<()> {
        let mut matching = Matching::default();
        pattern.parts.iter().try_for_each(|part| self.take_part(&mut matching, part, path))?;
        matching.tests.extend(filter.into_iter().flat_map(conjuncts).map(Test::Condition));
        self.check_shortest(&matching)?;
        for test in std::mem::take(&mut matching.tests) {
            match &test {
                Test::Labels(name, labels) if lists_nodes(labels) => {
                    let node = self.node(&mut matching, name);
                    self.require_labels(&node, labels)?;
                }
                _ => matching.tests.push(test),
            }
        }
        for at in Vec::from_iter((0..matching.hops.len()).filter(|at| matching.hops[*at].lengths.is_none())) {
            let [from, to] = matching.hops[at].ends.clone().map(|end| self.node(&mut matching, &end));
            let relationship = self.step(&matching.hops[at].links, &from, &to, true)?;
            self.found(&mut matching, at, Some(relationship), constant(1))?;
        }
        for name in matching.nodes.clone() {
            if matching.unbound.contains(&name) && matching.hops.iter().all(|hop| !hop.ends.contains(&name)) {
                let node = self.node(&mut matching, &name);
                self.any_node(&node)?;
            }
        }
        let mut runs = Vec::from_iter((0..matching.hops.len()).filter(|at| matching.hops[*at].lengths.is_some()));
        matching.tested = Vec::from_iter(matching.tests.iter().flat_map(|test| {
            let own =
                Vec::from_iter(test.names().into_iter().filter(|name| matching.nodes.iter().any(|node| node == name)));
            (own.len() == 1).then(|| own[0].to_owned())
        }));
        while !runs.is_empty() {
            let narrowness = |name: &String| (matching.is_narrow(name), !matching.unbound.contains(name));
            let starts = runs.iter().flat_map(|at| [(*at, false), (*at, true)]);
            let best = starts
                .rev()
                .max_by_key(|(at, from_right)| narrowness(&matching.hops[*at].ends[usize::from(*from_right)]));
            let (at, from_right) = best.unwrap_or_default();
            runs.retain(|other| *other != at);
            self.match_run(&mut matching, at, from_right, counts_rows)?;
        }
        self.name_paths(&mut matching);
        self.apply_tests(&mut matching)?;
        self.rule_out(matching.clashes);
        matching.unnamed.iter().for_each(|name| _ = self.rows.scope.remove(name));
        Ok(())
    }

    fn take_part(&mut self, matching: &mut Matching<'q>, part: &'q PatternPart, path: Option<&'q Name>) -> Result<()> {
        if let Some(selector) = &part.kind.selector {
            return self.refuse(selector.span, "path selectors: write `shortestPath((a)-[*]->(b))`");
        }
        let (factors, shortest) = match &part.kind.path.kind.factors[..] {
            [PathFactor { kind: PathFactorKind::LegacyShortest { all, pattern }, .. }] => {
                (&pattern.kind.factors[..], Some(*all))
            }
            factors => (factors, None),
        };
        let (first_hop, mut nodes) = (matching.hops.len(), Vec::new());
        for (position, factor) in factors.iter().enumerate() {
            match &factor.kind {
                PathFactorKind::Node(node) if position % 2 == 0 => nodes.push(self.take_node(matching, node)?),
                PathFactorKind::Relationship(_) if position % 2 == 1 && position + 1 < factors.len() => {}
                _ => {
                    return self
                        .refuse(factor.span, "groups or quantifiers in a path: write nodes and relationships in turn");
                }
            }
        }
        let path = part.kind.binding.as_ref().or(path);
        for (ends, factor) in nodes.windows(2).zip(factors.iter().skip(1).step_by(2)) {
            let PathFactorKind::Relationship(written) = &factor.kind else { continue };
            let mut hop =
                self.take_relationship(matching, written, [ends[0].clone(), ends[1].clone()], factor.span, shortest)?;
            hop.is_listed |=
                path.is_some_and(|path| self.survey.needs_whole(&path.kind.text) || part.kind.binding.is_none());
            hop.is_measured = path.is_some_and(|path| self.survey.measured.contains(&&*path.kind.text));
            matching.hops.push(hop);
        }
        if let Some(path) = path {
            if self.rows.scope.contains_key(&path.kind.text) || matching.unbound.contains(&path.kind.text) {
                return self.already_bound(path);
            }
            matching.unbound.push(path.kind.text.clone());
            matching.paths.push((path, nodes.swap_remove(0), first_hop..matching.hops.len()));
        }
        Ok(())
    }

    pub fn already_bound<T>(&self, name: &Name) -> Result<T> {
        let message = format!("`{}` already names something else: choose another name", name.kind.text);
        Err(self.error(ErrorCode::Ambiguous, name.span, message))
    }

    fn name_or_invent(&mut self, matching: &mut Matching<'q>, name: Option<&Name>) -> String {
        name.map_or_else(|| matching.unnamed.push_mut(self.name("`")).clone(), |name| name.kind.text.clone())
    }

    fn entries(&self, properties: &'q Option<Box<Expr>>) -> Result<&'q [MapEntry]> {
        match properties.as_deref() {
            None => Ok(&[]),
            Some(Expr { kind: ExprKind::Map(entries), .. }) => Ok(entries),
            Some(other) => self.refuse(other.span, "a parameter as the properties of a pattern: write `{key: $value}`"),
        }
    }

    fn take_node(&mut self, matching: &mut Matching<'q>, node: &'q NodePattern) -> Result<String> {
        let name = self.name_or_invent(matching, node.variable.as_ref());
        match (self.rows.scope.get(&name).cloned(), &node.variable) {
            (Some(value), Some(written)) => {
                self.check_node(&self.rows.refined(&value), written.span)?;
                let term = self.bind_for_atom(&value);
                if value.is_nullable {
                    self.add(differs(&term, &null()));
                }
                self.rows.scope.insert(name.clone(), Typed { term, is_nullable: false, ..value });
            }
            _ if matching.nodes.contains(&name) => {}
            (_, Some(written)) if matching.unbound.contains(&name) => return self.already_bound(written),
            _ => [&mut matching.nodes, &mut matching.unbound].into_iter().for_each(|names| names.push(name.clone())),
        }
        matching.tests.extend(node.labels.iter().map(|labels| Test::Labels(name.clone(), labels)));
        matching.tests.extend(self.entries(&node.properties)?.iter().map(|entry| Test::Property(name.clone(), entry)));
        matching.tests.extend(node.where_clause.iter().map(|condition| Test::Condition(condition)));
        Ok(name)
    }

    fn take_relationship(
        &mut self,
        matching: &mut Matching<'q>,
        written: &'q RelationshipPattern,
        ends: [String; 2],
        span: Span,
        shortest: Option<bool>,
    ) -> Result<Hop<'q>> {
        let (name, mut links) =
            (self.name_or_invent(matching, written.variable.as_ref()), self.links(written.labels.as_ref())?);
        links.ways = match written.direction.kind {
            RelationshipDirection::Right => vec![false],
            RelationshipDirection::Left => vec![true],
            _ => vec![false, true],
        };
        let lengths = self.lengths(written, span)?;
        if shortest.is_some() && lengths.is_none_or(|lengths| lengths.least > 1) {
            return self.refuse(span, "a shortest path of these lengths: write `*`, `*0..` or `*..5`");
        }
        if let Some(variable) = &written.variable {
            let kind = if lengths.is_some() { Kind::Relationship.listed() } else { Kind::Relationship };
            let is_other = self.rows.scope.get(&name).is_some_and(|earlier| earlier.kind.or(&kind) != kind);
            if is_other || matching.unbound.contains(&name) || matching.hops.iter().any(|hop| hop.name == name) {
                return self.already_bound(variable);
            }
        }
        let is_bound = self.rows.scope.contains_key(&name);
        matching.unbound.extend((!is_bound).then(|| name.clone()));
        for entry in self.entries(&written.properties)? {
            if lengths.is_none() {
                matching.tests.push(Test::Property(name.clone(), entry));
            } else if Survey::of([&entry.value]).names().is_empty() {
                let value = self.constant_expression(&entry.value)?;
                links.properties.push((&entry.key, Typed::constant(value)));
            } else {
                return self.refuse(
                    entry.span,
                    "variables in the properties of a relationship of variable length: write `WHERE all(…)`",
                );
            }
        }
        match &written.where_clause {
            Some(test) if lengths.is_some() => {
                return self.refuse(
                    test.span,
                    "`WHERE` inside a relationship of variable length: write `WHERE all(…)` after it",
                );
            }
            test => matching.tests.extend(test.iter().map(|test| Test::Condition(test))),
        }
        let is_listed = is_bound || (written.variable.is_some() && self.survey.needs_whole(&name));
        Ok(Hop {
            name,
            ends,
            links,
            lengths,
            shortest,
            is_listed,
            is_measured: false,
            span,
            found: None,
            length: null(),
        })
    }

    fn lengths(&self, written: &RelationshipPattern, span: Span) -> Result<Option<Lengths>> {
        let (quantifier, fewest) = match (&written.legacy_quantifier, &written.graph_quantifier) {
            (None, None) => return Ok(None),
            (Some(star), None) => (star, 1),
            (None, Some(suffix)) => (suffix, 0),
            _ => return self.refuse(span, "two quantifiers on one relationship"),
        };
        let number = |digits: &String| digits.replace('_', "").parse().unwrap_or(i64::MAX);
        let (least, most) = match &quantifier.kind {
            QuantifierKind::ZeroOrMore => (fewest, None),
            QuantifierKind::OneOrMore => (1, None),
            QuantifierKind::Fixed(count) => (number(count), Some(number(count))),
            QuantifierKind::Range { lower, upper } => {
                (lower.as_ref().map_or(fewest, number), upper.as_ref().map(number))
            }
            _ => (0, Some(1)),
        };
        Ok(Some(Lengths { least, most }))
    }

    /// A shortest path must be the shortest that passes the pattern's tests, which no test after the search can ensure.
    fn check_shortest(&self, matching: &Matching<'q>) -> Result<()> {
        for (at, hop) in matching.hops.iter().enumerate().filter(|(_, hop)| hop.shortest.is_some()) {
            let paths = matching.paths.iter().filter(|(_, _, hops)| hops.contains(&at));
            let own = Vec::from_iter(paths.map(|(path, ..)| &*path.kind.text).chain([&*hop.name]));
            if matching.tests.iter().flat_map(Test::names).any(|name| own.contains(&name))
                || self.rows.scope.contains_key(&hop.name)
            {
                return self.refuse(hop.span, "conditions on a shortest path itself: to test the one that is found, put `WITH *` before the `WHERE`");
            } else if matching.hops.iter().filter(|other| other.links.overlaps(&hop.links)).count() > 1 {
                return self.refuse(
                    hop.span,
                    "a shortest path beside relationships of its own type: give it a `MATCH` of its own",
                );
            }
        }
        Ok(())
    }

    /// A node's variable, which the caller binds if nothing has.
    fn node(&mut self, matching: &mut Matching<'q>, name: &str) -> Term {
        if !self.rows.scope.contains_key(name) {
            let variable = self.variable();
            self.rows.identity.push(variable.clone());
            self.rows.scope.insert(name.to_owned(), Typed::present(variable, Kind::Value));
            matching.unbound.retain(|other| other != name);
        }
        self.rows.scope[name].term.clone()
    }

    /// The variable of a node that a search starts from. If nothing has bound it, it is any at which a run can start.
    fn origin(
        &mut self,
        matching: &mut Matching<'q>,
        name: &String,
        links: &Links<'q>,
        lengths: Lengths,
    ) -> Result<Term> {
        let (was_unbound, node, next) = (matching.unbound.contains(name), self.node(matching, name), self.variable());
        if was_unbound {
            let (_, step) = self.step_alone(links, &node, &next, false)?;
            let sources = self.define("source", [&node], step);
            if lengths.least == 0 {
                let ((), any) = self.with_rows(Default::default(), |this| this.any_node(&node))?;
                self.rule(&sources, [&node], any.body);
            }
            self.add(tree::atom(&sources, [&node]));
        }
        Ok(node)
    }

    fn match_run(&mut self, matching: &mut Matching<'q>, at: usize, from_right: bool, counts_rows: bool) -> Result<()> {
        let hop = &matching.hops[at];
        let (lengths, shortest) = (hop.lengths.unwrap_or_default(), hop.shortest);
        let links = if from_right { hop.links.reversed() } else { hop.links.clone() };
        let (start, end) = (hop.ends[usize::from(from_right)].clone(), hop.ends[usize::from(!from_right)].clone());
        let is_alone = matching.hops.iter().filter(|other| other.links.overlaps(&hop.links)).count() <= 1;
        let wanted = match shortest {
            Some(all) if hop.is_listed || (all && counts_rows) => Wanted::Shortest { all },
            Some(_) => Wanted::Distance,
            // A walk contains a trail with the same ends, but that may be too short, or use another hop's relationship.
            None if counts_rows || hop.is_listed || hop.is_measured || lengths.least > 1 || !is_alone => Wanted::Trails,
            None => Wanted::Ends,
        };
        let has_two_ends = start != end
            && match wanted {
                Wanted::Trails => false,
                // Between many nodes, the engine's own closure is better.
                Wanted::Ends => matching.tested.contains(&start) && matching.tested.contains(&end),
                _ => matching.is_narrow(&end),
            }
            && (lengths.least > 0 || !matching.unbound.contains(&end));
        if wanted == Wanted::Ends && lengths == Lengths::default() && links.ways.len() == 1 && !has_two_ends {
            let [start, end] = [start, end].map(|name| self.node(matching, &name));
            self.closure(&links, &start, &end)?;
            return self.found(matching, at, None, null());
        }
        let start = self.origin(matching, &start, &links, lengths)?;
        let goal = has_two_ends.then(|| self.origin(matching, &end, &links.reversed(), lengths)).transpose()?;
        self.apply_tests(matching)?;
        let (starts, ends) = (self.values_so_far([&start]), goal.map(|goal| self.values_so_far([&goal])));
        let run = Run { links, lengths, starts, ends, start, end: self.node(matching, &end), is_reversed: from_right };
        let (found, length) = match wanted {
            Wanted::Ends => (None, self.reachable(run).map(|()| null())?),
            Wanted::Trails => {
                let trail = self.trails(&run)?;
                (Some(trail.clone()), apply(Function::Length, [&trail]))
            }
            Wanted::Distance => (None, self.distance(run, false)?.1),
            Wanted::Shortest { all } => {
                let (distances, length) = self.distance(run.clone(), true)?;
                self.apply_tests(matching)?;
                (Some(self.shortest(&run, &distances, all)?), length)
            }
        };
        self.found(matching, at, found, length)
    }

    /// Names a hop's relationships, and keeps them apart from those of the other hops.
    fn found(&mut self, matching: &mut Matching<'q>, at: usize, found: Option<Term>, length: Term) -> Result<()> {
        let hop = &matching.hops[at];
        matching.unbound.retain(|name| *name != hop.name);
        if let Some(own) = &found {
            self.rows.identity = tree::variables(self.rows.identity.iter().chain([own]));
            for other in matching.hops.iter().filter(|other| other.links.overlaps(&hop.links)) {
                let Some(theirs) = &other.found else { continue };
                match (parts(own), parts(theirs)) {
                    (Some(a), Some(b)) => matching.clashes.push(Clash::new(a, b)),
                    _ if hop.lengths.is_none() => self.add(differs(own, theirs)),
                    _ => self.add(is_true(&apply(DISJOINT, [&other.as_list(), own]))),
                }
            }
            let kind = if hop.lengths.is_some() { Kind::Relationship.listed() } else { Kind::Relationship };
            if let Some(earlier) = self.rows.scope.insert(hop.name.clone(), Typed::present(own.clone(), kind)) {
                self.add(equal(&earlier.term, own));
            }
        }
        (matching.hops[at].found, matching.hops[at].length) = (found, length);
        Ok(())
    }

    fn name_paths(&mut self, matching: &mut Matching<'q>) {
        for (name, start, hops) in &matching.paths {
            let (name, hops) = (&name.kind.text, &matching.hops[hops.clone()]);
            let path = if hops.iter().all(|hop| hop.is_listed) {
                let steps = Vec::from_iter(hops.iter().map(Hop::as_list).chain([list([])]));
                Typed::present(
                    apply(PATH, [&self.rows.scope[start].term, &apply(Function::Concat, &steps)]),
                    Kind::Path,
                )
            } else {
                Typed::present(
                    hops.iter().fold(constant(0), |sum, hop| apply(Function::Add, [&sum, &hop.length])),
                    Kind::Length,
                )
            };
            self.rows.scope.insert(name.clone(), path);
            matching.unbound.retain(|other| other != name);
        }
    }

    /// Adds each test whose variables are bound.
    fn apply_tests(&mut self, matching: &mut Matching<'q>) -> Result<()> {
        let is_ready =
            |test: &mut Test| !test.names().iter().any(|name| matching.unbound.iter().any(|own| own == name));
        for test in Vec::from_iter(matching.tests.extract_if(.., is_ready)) {
            match test {
                Test::Condition(condition) => self.require(condition)?,
                Test::Labels(name, labels) => self.require_labels(&self.rows.scope[&name].term.clone(), labels)?,
                Test::Property(name, entry) => {
                    let owner = self.rows.scope[&name].clone();
                    let value = match owner.kind {
                        Kind::Relationship => self.property(&owner, &entry.key, entry.span)?,
                        _ => self.node_property(&owner, &entry.key, true)?,
                    };
                    let wanted = self.required(&entry.value)?;
                    self.require_equal(&value, &wanted, entry.span)?;
                }
            }
        }
        Ok(())
    }
}

impl Matching<'_> {
    /// Whether a node is likely to have few values.
    fn is_narrow(&self, name: &String) -> bool {
        self.tested.contains(name) || !self.nodes.contains(name)
    }
}

impl Hop<'_> {
    fn as_list(&self) -> Term {
        let found = self.found.clone().unwrap_or_else(null);
        if self.lengths.is_some() { found } else { list([&found]) }
    }
}
