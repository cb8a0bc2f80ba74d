//! Property paths as rules.
//!
//! Outside `*`, `+` and `?`, each way through a path is a solution of its own, so hidden variables tell the ways apart.
//! Inside, a path is a set of pairs: those that take at least one step, and perhaps each node with itself.

use spargebra::algebra::PropertyPathExpression as Path;
use whilom::Result;
use whilom_import::rdf::iri_value;

use super::mapping::Graph;
use super::program::{Body, Program, Slot, listed};

/// Whether a path matches without a step.
pub(super) fn may_stay(path: &Path) -> bool {
    match path {
        Path::NamedNode(_) | Path::NegatedPropertySet(_) => false,
        Path::ZeroOrMore(_) | Path::ZeroOrOne(_) => true,
        Path::Reverse(inner) | Path::OneOrMore(inner) => may_stay(inner),
        Path::Sequence(first, second) => may_stay(first) && may_stay(second),
        Path::Alternative(first, second) => may_stay(first) || may_stay(second),
    }
}

/// The sides of a chain of `|`.
fn alternatives(mut path: &Path) -> Vec<&Path> {
    let mut sides = Vec::new();
    while let Path::Alternative(first, last) = path {
        sides.push(&**last);
        path = first;
    }
    sides.push(path);
    sides
}

impl Program<'_> {
    /// Adds that a path leads from one slot to another.
    pub fn path(&mut self, body: &mut Body, [from, to]: [Slot; 2], path: &Path, graph: Graph) -> Result<()> {
        match path {
            Path::NamedNode(iri) => {
                let predicate = self.constant(iri_value(iri.as_str())?);
                self.triple(body, [from, predicate, to], graph)
            }
            Path::NegatedPropertySet(iris) => {
                let excluded = iris.iter().map(|iri| iri_value(iri.as_str())).collect::<Result<Vec<_>>>()?;
                let predicate = self.hidden(body);
                body.literals.push(format!("not {}", self.one_of(predicate, &excluded)?));
                self.triple(body, [from, predicate, to], graph)
            }
            Path::Reverse(inner) => self.path(body, [to, from], inner, graph),
            Path::Sequence(first, second) => {
                let middle = self.hidden(body);
                self.path(body, [from, middle], first, graph)?;
                self.path(body, [middle, to], second, graph)
            }
            Path::Alternative(..) => self.each_alternative(body, [from, to], path, graph),
            Path::ZeroOrMore(_) | Path::OneOrMore(_) | Path::ZeroOrOne(_) => self.repeat(body, [from, to], path, graph),
        }
    }

    fn hidden(&mut self, body: &mut Body) -> Slot {
        *body.hidden.push_mut(self.variable())
    }

    /// One relation has the ways through all sides: each with its side's number, and that side's hidden variables.
    fn each_alternative(&mut self, body: &mut Body, ends: [Slot; 2], path: &Path, graph: Graph) -> Result<()> {
        let mut sides = Vec::new();
        for alternative in alternatives(path) {
            self.path(sides.push_mut(Body::default()), ends, alternative, graph)?;
        }
        let width = sides.iter().map(|side| side.hidden.len()).max().unwrap_or(0);
        let (name, shared) = (self.name()?, listed(ends.into_iter().chain(graph.name())));
        for (number, side) in sides.iter().enumerate() {
            let own = (0..width).map(|at| side.hidden.get(at).map_or("0".into(), Slot::to_string));
            self.rule(&format!("{name}({shared}, {})", listed([number.to_string()].into_iter().chain(own))), side);
        }
        let hidden = listed((0..=width).map(|_| self.hidden(body)).collect::<Vec<_>>());
        body.literals.push(format!("{name}({shared}, {hidden})"));
        body.nodes.extend(ends.map(|end| (end, graph.name())).into_iter().filter(|_| !may_stay(path)));
        Ok(())
    }

    fn repeat(&mut self, body: &mut Body, [from, to]: [Slot; 2], path: &Path, graph: Graph) -> Result<()> {
        let moves = pair(&self.moves(path, graph)?, [from, to], graph);
        let is_node = [from, to].iter().any(|&end| body.nodes.contains(&(end, graph.name())));
        let mut stays = Body { literals: vec![format!("{from} = {to}")], ..Body::default() };
        if !may_stay(path) {
            body.literals.push(moves);
        } else if is_node {
            body.literals.push(format!("({moves} ; {stays})"));
        } else {
            // A constant is its own path even in a graph that lacks it, but a variable ranges over the graph's nodes.
            let has_constant = !from.is_variable() || !to.is_variable();
            if has_constant {
                self.graph_exists(&mut stays, graph)?
            } else {
                self.node(&mut stays, from, graph)?
            }
            let moves = Body { literals: vec![moves], ..Body::default() };
            self.either(body, [from, to].into_iter().chain(graph.name()), vec![moves, stays])?;
            if has_constant {
                return Ok(());
            }
        }
        body.nodes.extend([from, to].map(|end| (end, graph.name())));
        Ok(())
    }

    /// The name of a relation with the pairs that a path joins in one step or more.
    fn moves(&mut self, path: &Path, graph: Graph) -> Result<String> {
        let [from, middle, to] = [(); 3].map(|()| self.variable());
        let step = |relation: &str, ends| pair(relation, ends, graph);
        let (name, mut bodies) = (self.name()?, Vec::new());
        match path {
            Path::ZeroOrOne(inner) => return self.moves(inner, graph),
            Path::ZeroOrMore(inner) | Path::OneOrMore(inner) => {
                // A link that is one atom of the store's stands in both rules, and any other gets a relation.
                let names = self.names;
                if is_one_step(inner) {
                    self.path(&mut Body::default(), [from, to], inner, graph)?;
                }
                let link =
                    if is_one_step(inner) && self.names == names { None } else { Some(self.moves(inner, graph)?) };
                for (start, before) in [(from, None), (middle, Some(step(&name, [from, middle])))] {
                    let mut body = Body { literals: Vec::from_iter(before), ..Body::default() };
                    match &link {
                        Some(link) => body.literals.push(step(link, [start, to])),
                        None => self.path(&mut body, [start, to], inner, graph)?,
                    }
                    bodies.push(body.to_string());
                }
            }
            Path::Reverse(inner) => bodies.push(step(&self.moves(inner, graph)?, [to, from])),
            Path::Alternative(..) => {
                for alternative in alternatives(path) {
                    bodies.push(step(&self.moves(alternative, graph)?, [from, to]));
                }
            }
            Path::Sequence(first, second) => {
                let (start, rest) = (self.moves(first, graph)?, self.moves(second, graph)?);
                bodies.push(format!("{}, {}", step(&start, [from, middle]), step(&rest, [middle, to])));
                bodies.extend(may_stay(first).then(|| step(&rest, [from, to])));
                bodies.extend(may_stay(second).then(|| step(&start, [from, to])));
            }
            Path::NamedNode(_) | Path::NegatedPropertySet(_) => {
                let mut body = Body::default();
                self.path(&mut body, [from, to], path, graph)?;
                bodies.push(body.to_string());
            }
        }
        bodies.iter().for_each(|body| self.rule(&step(&name, [from, to]), body));
        Ok(name)
    }
}

fn is_one_step(path: &Path) -> bool {
    matches!(path, Path::NamedNode(_)) || matches!(path, Path::Reverse(inner) if is_one_step(inner))
}

/// An atom of a relation of pairs, which has a third column if the graph's name is a variable.
fn pair(relation: &str, ends: [Slot; 2], graph: Graph) -> String {
    format!("{relation}({})", listed(ends.into_iter().chain(graph.name().filter(Slot::is_variable))))
}
