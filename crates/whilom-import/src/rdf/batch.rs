//! Some parsed triples, with each distinct term once.

use foldhash::HashMap;
use oxrdf::vocab::rdf;
use oxrdf::{GraphName, Literal, NamedNodeRef, Quad, Term};
use oxrdfio::{RdfFormat, RdfParser, RdfSyntaxError};

/// Triples and quads, as the numbers of their terms in a row.
#[derive(Default)]
pub(super) struct Batch {
    numbers: HashMap<Term, u32>,
    pub triples: Vec<u32>,
    pub quads: Vec<u32>,
}

impl Batch {
    /// Parses whole lines of N-Triples or N-Quads.
    ///
    /// Checking each IRI wherever it stands takes as long as the rest of parsing. So the lines are first read without
    /// that, and each distinct term is checked once. Only lines that fail this are read strictly.
    pub fn of_lines(lines: &[u8], format: RdfFormat) -> Result<Self, RdfSyntaxError> {
        let parse = |parser: RdfParser| {
            let mut batch = Self::default();
            parser.for_slice(lines).try_for_each(|quad| quad.map(|quad| batch.push(quad))).map(|()| batch)
        };
        // The lenient parser also lets a string run on to the next line, which leaves fewer triples than lines.
        let is_sound = |batch: &Self| batch.len() == count_statements(lines) && batch.numbers.keys().all(is_valid);
        let quick = parse(RdfParser::from_format(format).lenient()).ok().filter(is_sound);
        quick.map_or_else(|| parse(RdfParser::from_format(format)), Ok)
    }

    pub fn push(&mut self, Quad { subject, predicate, object, graph_name }: Quad) {
        let (graph, row) = match graph_name {
            GraphName::DefaultGraph => (None, &mut self.triples),
            GraphName::NamedNode(iri) => (Some(iri.into()), &mut self.quads),
            GraphName::BlankNode(node) => (Some(node.into()), &mut self.quads),
        };
        for term in [subject.into(), predicate.into(), object].into_iter().chain(graph) {
            let next = self.numbers.len() as u32;
            row.push(*self.numbers.entry(term).or_insert(next));
        }
    }

    pub fn len(&self) -> usize {
        self.triples.len() / 3 + self.quads.len() / 4
    }

    /// The terms, by number.
    pub fn take_terms(&mut self) -> Vec<Term> {
        let mut terms = vec![None; self.numbers.len()];
        self.numbers.drain().for_each(|(term, number)| terms[number as usize] = Some(term));
        terms.into_iter().flatten().collect()
    }
}

/// How many lines are neither blank nor comments.
fn count_statements(text: &[u8]) -> usize {
    let starts = [0].into_iter().chain(memchr::memchr_iter(b'\n', text).map(|end| end + 1));
    let first_byte = |start: usize| text[start..].iter().find(|byte| !matches!(byte, b' ' | b'\t' | b'\r'));
    starts.filter(|&start| !matches!(first_byte(start), None | Some(b'\n' | b'#'))).count()
}

/// Whether the strict parser would give this very term.
fn is_valid(term: &Term) -> bool {
    match term {
        Term::NamedNode(iri) => NamedNodeRef::new(iri.as_str()).is_ok(),
        Term::BlankNode(_) => true,
        Term::Literal(literal) => match (literal.language(), literal.datatype()) {
            (Some(tag), _) => {
                Literal::new_language_tagged_literal("", tag).is_ok_and(|own| own.language() == Some(tag))
            }
            (None, oxrdf::vocab::xsd::STRING) => true,
            (None, datatype) => datatype != rdf::LANG_STRING && NamedNodeRef::new(datatype.as_str()).is_ok(),
        },
    }
}
