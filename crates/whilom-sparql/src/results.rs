//! Results in the standard formats.

use std::io::{self, Write};

use oxrdf::{NamedOrBlankNode, Term, Triple, Variable};
use oxrdfio::{RdfFormat, RdfSerializer};
use sparesults::{QueryResultsFormat, QueryResultsSerializer};
use whilom::{Answer, Error, ErrorCode, Result, Row, Value, Warning};
use whilom_import::rdf::{as_iri, term_of};

use crate::NAMESPACE;
use crate::xml::{self, Xml};

/// The results of a query, with each term as the value that a store would keep for it.
#[derive(Clone, Debug)]
pub struct Results {
    /// What the rows are.
    pub form: Form,
    /// The rows.
    pub answer: Answer,
}

/// What a query gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// `SELECT`: a row for each solution.
    Solutions,
    /// `ASK`: one row with no columns, or none.
    Boolean,
    /// `CONSTRUCT` and `DESCRIBE`: a subject, a predicate and an object in each row.
    Triples,
}

/// A standard format: one of the first four for solutions and booleans, and one of the others for triples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Format {
    Json,
    Xml,
    Csv,
    Tsv,
    Turtle,
    NTriples,
    RdfXml,
}

impl Format {
    const ALL: [(Self, &str, &str); 7] = [
        (Self::Json, "json", "application/sparql-results+json"),
        (Self::Xml, "xml", "application/sparql-results+xml"),
        (Self::Csv, "csv", "text/csv"),
        (Self::Tsv, "tsv", "text/tab-separated-values"),
        (Self::Turtle, "ttl", "text/turtle"),
        (Self::NTriples, "nt", "application/n-triples"),
        (Self::RdfXml, "rdf", "application/rdf+xml"),
    ];

    /// The format whose files have this extension.
    pub fn named(name: &str) -> Result<Self> {
        let found = Self::ALL.iter().find(|(_, own, _)| *own == name).map(|(format, ..)| *format);
        found.ok_or_else(|| Error::new(ErrorCode::Input, "a format of results is json, xml, csv, tsv, ttl, nt or rdf"))
    }

    /// Its media type.
    pub fn media_type(self) -> &'static str {
        Self::ALL[self as usize].2
    }
}

impl Form {
    /// The formats that can hold it, the most usual first.
    pub fn formats(self) -> &'static [Format] {
        match self {
            Self::Solutions | Self::Boolean => &[Format::Json, Format::Xml, Format::Csv, Format::Tsv],
            Self::Triples => &[Format::Turtle, Format::NTriples, Format::RdfXml],
        }
    }
}

impl Results {
    /// Writes them. RDF has no triple whose subject is a literal, so those are left out, and the answer gets a warning.
    ///
    /// A format that cannot hold them is an error that holds whilom's own.
    pub fn write(&mut self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        if !self.form.formats().contains(&format) {
            let names = Vec::from_iter(self.form.formats().iter().map(|&own| Format::ALL[own as usize].1));
            let message = format!("this query's results have one of the formats {}", names.join(", "));
            return Err(io::Error::other(Error::new(ErrorCode::Input, message)));
        }
        match format {
            Format::Json => self.write_solutions(QueryResultsFormat::Json, out),
            Format::Xml => self.write_solutions(QueryResultsFormat::Xml, &mut Xml(out)),
            Format::Csv => self.write_solutions(QueryResultsFormat::Csv, out),
            Format::Tsv => self.write_solutions(QueryResultsFormat::Tsv, out),
            Format::Turtle => self.write_triples(RdfFormat::Turtle, out),
            Format::NTriples => self.write_triples(RdfFormat::NTriples, out),
            Format::RdfXml => self.write_triples(RdfFormat::RdfXml, &mut Xml(out)),
        }
    }

    fn write_solutions(&self, format: QueryResultsFormat, out: &mut dyn Write) -> io::Result<()> {
        let serializer = QueryResultsSerializer::from_format(format);
        if self.form == Form::Boolean {
            return serializer.serialize_boolean_to_writer(out, self.answer.tuples > 0).map(drop);
        }
        let variables = Vec::from_iter(self.answer.columns.iter().map(|name| Variable::new_unchecked(&**name)));
        let (mut writer, mut terms) = (serializer.serialize_solutions_to_writer(out, variables.clone())?, Vec::new());
        for row in &self.answer {
            terms.clear();
            terms.extend(row.cells().map(|cell| term_of(&cell)));
            writer.serialize(variables.iter().zip(&terms).filter_map(|(name, term)| Some((name, term.as_ref()?))))?;
        }
        writer.finish().map(drop)
    }

    fn write_triples(&mut self, format: RdfFormat, out: &mut dyn Write) -> io::Result<()> {
        let (mut writer, mut left_out) = (RdfSerializer::from_format(format).for_writer(out), 0);
        for row in &self.answer {
            match triple_of(row) {
                Some(triple) if format == RdfFormat::RdfXml => writer.serialize_triple(&xml::writable(triple)?)?,
                Some(triple) => writer.serialize_triple(&triple)?,
                None => left_out += 1,
            }
        }
        writer.finish()?;
        let message = format!(
            "RDF has no triple whose subject is a literal, so this leaves out {left_out}: make an IRI of each with \
             BIND(IRI(CONCAT(\"urn:example:\", ENCODE_FOR_URI(STR(?s)))) AS ?iri)"
        );
        self.answer.warnings.extend((left_out > 0).then(|| Warning::new(message, None)));
        Ok(())
    }
}

fn triple_of(row: Row) -> Option<Triple> {
    let [subject, predicate, object] = [0, 1, 2].map(|column| term_of(&row.cell(column)));
    let Term::NamedNode(predicate) = predicate? else { return None };
    Some(Triple::new(NamedOrBlankNode::try_from(subject?).ok()?, predicate, object?))
}

/// A value as a query would write it, if it is an IRI or a literal that is kept as a list.
pub fn show_term(value: &Value) -> Option<String> {
    if let Some(name) = as_iri(value).and_then(|iri| iri.strip_prefix(NAMESPACE)) {
        return Some(format!(":{name}"));
    }
    let is_own = |term: &Term| matches!(term, Term::Literal(own) if own.datatype().as_str().starts_with(NAMESPACE));
    matches!(value, Value::List(_)).then(|| term_of(value))?.filter(|term| !is_own(term)).map(|term| term.to_string())
}
