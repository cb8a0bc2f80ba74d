//! The store's relations as triples.

use oxrdf::vocab::rdf;
use whilom::front_end::{Relation, Role};
use whilom::{Result, Value};
use whilom_import::files::RDF;
use whilom_import::rdf::{as_iri, iri_value, quads_of};

use super::program::{Body, Program, Slot, variables};
use crate::NAMESPACE;

/// Where a triple pattern is matched.
#[derive(Clone, Copy)]
pub(super) enum Graph<'a> {
    /// Among the imported triples and the store's own relations.
    Default,
    /// In the merge of these named graphs.
    Merge(&'a [Value]),
    /// In a named graph. If there is a list, only those in it exist.
    Named(Slot, Option<&'a [Value]>),
}

impl Graph<'_> {
    pub fn name(self) -> Option<Slot> {
        if let Self::Named(name, _) = self { Some(name) } else { None }
    }
}

/// Whether a relation holds imported triples or quads, and so is no class or predicate itself.
fn holds_rdf(relation: &Relation) -> bool {
    (*relation.name == *RDF && relation.columns.len() == 3)
        || (relation.columns.len() == 4 && *relation.name == *quads_of(RDF))
}

impl Program<'_> {
    /// Adds that a graph has a triple.
    pub fn triple(&mut self, body: &mut Body, triple: [Slot; 3], graph: Graph) -> Result<()> {
        let [subject, _, object] = triple;
        match graph {
            Graph::Default => {
                let sides = self.sources(triple)?;
                self.either(body, triple, sides)?;
            }
            Graph::Merge([only]) => {
                let name = self.constant(only.clone());
                self.quad(body, triple, name, None)?;
            }
            Graph::Merge(names) => {
                let (mut any, name) = (Body::default(), self.variable());
                self.quad(&mut any, triple, name, Some(names))?;
                body.literals.push(self.relation(&variables(triple), &[any])?);
            }
            Graph::Named(name, among) => self.quad(body, triple, name, among)?,
        }
        body.nodes.extend([subject, object].map(|node| (node, graph.name())));
        Ok(())
    }

    /// Notes an end such as `:alice`, which is probably meant as the value `"alice"`.
    pub fn check_ends(&mut self, [subject, predicate, object]: [Slot; 3]) -> Result<()> {
        let is_type = self.value(predicate).and_then(as_iri) == Some(rdf::TYPE.as_str());
        for end in [subject].into_iter().chain((!is_type).then_some(object)) {
            if let Some(name) = self.value(end).and_then(as_iri).and_then(|iri| iri.strip_prefix(NAMESPACE))
                && self.reader.relation(name)?.is_none()
            {
                self.unknown.push(format!("`:{name}` names no relation, and values are literals: write \"{name}\""));
            }
        }
        Ok(())
    }

    /// Adds that a named graph exists.
    pub fn graph_exists(&mut self, body: &mut Body, graph: Graph) -> Result<()> {
        let Some(name) = graph.name() else { return Ok(()) };
        let (mut any, triple) = (Body::default(), [(); 3].map(|()| self.variable()));
        self.triple(&mut any, triple, graph)?;
        body.literals.push(self.relation(&variables([name]), &[any])?);
        Ok(())
    }

    /// Adds that a slot is a subject or an object in a graph.
    pub fn node(&mut self, body: &mut Body, node: Slot, graph: Graph) -> Result<()> {
        let (mut sides, predicate, other) = ([Body::default(), Body::default()], self.variable(), self.variable());
        self.triple(&mut sides[0], [node, predicate, other], graph)?;
        self.triple(&mut sides[1], [other, predicate, node], graph)?;
        body.literals.push(self.relation(&variables([node].into_iter().chain(graph.name())), &sides)?);
        Ok(())
    }

    fn quad(&mut self, body: &mut Body, triple: [Slot; 3], name: Slot, among: Option<&[Value]>) -> Result<()> {
        let slots = [triple[0], triple[1], triple[2], name];
        let side = self.imported(&quads_of(RDF), &slots)?;
        self.either(body, slots, Vec::from_iter(side))?;
        if let Some(names) = among {
            body.literals.push(self.one_of(name, names)?);
        }
        Ok(())
    }

    fn imported(&mut self, name: &str, slots: &[Slot]) -> Result<Option<Body>> {
        let Some(relation) = self.reader.relation(name)?.filter(holds_rdf) else { return Ok(None) };
        let mut side = Body::default();
        self.atom(&mut side, &relation, slots);
        self.reads_rdf = true;
        Ok(Some(side))
    }

    /// A body for each relation that may give the default graph such a triple.
    fn sources(&mut self, triple: [Slot; 3]) -> Result<Vec<Body>> {
        let [subject, predicate, object] = triple;
        let mut sides = Vec::from_iter(self.imported(RDF, &triple)?);
        for relation in self.candidates(predicate, object)?.iter().filter(|relation| !holds_rdf(relation)) {
            let own_iri = iri_value(&format!("{NAMESPACE}{}", relation.name))?;
            let (columns, fixed) = match relation.role() {
                Some(Role::Label) => {
                    (vec![subject], vec![(predicate, iri_value(rdf::TYPE.as_str())?), (object, own_iri)])
                }
                Some(Role::Pair | Role::Wide) => (vec![subject, object], vec![(predicate, own_iri)]),
                None => continue,
            };
            if fixed.iter().all(|(slot, value)| self.value(*slot).is_none_or(|own| own == value)) {
                let mut side = Body::default();
                self.atom(&mut side, relation, &columns);
                for (slot, value) in fixed.into_iter().filter(|(slot, _)| slot.is_variable()) {
                    side.literals.push(format!("{slot} = {}", self.constant(value)));
                }
                sides.push(side);
            }
        }
        Ok(sides)
    }

    /// The relations that a predicate, or the class after `a`, may name.
    fn candidates(&mut self, predicate: Slot, object: Slot) -> Result<Vec<Relation>> {
        let is_type = self.value(predicate).and_then(as_iri) == Some(rdf::TYPE.as_str());
        let Some(named) = self.value(if is_type { object } else { predicate }) else { return self.reader.relations() };
        let Some(name) = as_iri(named).and_then(|iri| iri.strip_prefix(NAMESPACE)) else { return Ok(Vec::new()) };
        let fits = |relation: &Relation| relation.role().is_some_and(|role| (role == Role::Label) == is_type);
        let found = self.reader.relation(name)?.filter(fits);
        if found.is_none() {
            let shape = if is_type { "one column" } else { "two or more columns" };
            self.unknown.push(format!("`:{name}` names no relation of {shape}: check its spelling"));
        }
        Ok(Vec::from_iter(found))
    }
}
