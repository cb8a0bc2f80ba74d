//! What XML cannot hold, and the libraries would write all the same.

use std::io::{self, Write};

use oxrdf::{BlankNode, NamedOrBlankNode, Term, Triple};
use whilom::{Error, ErrorCode};

fn refusal(what: &str) -> io::Error {
    io::Error::other(Error::new(ErrorCode::Input, format!("XML cannot hold {what}: ask for json or ttl")))
}

/// Escapes carriage returns, which a reader would turn into line feeds, and refuses control characters.
pub(crate) struct Xml<'a>(pub &'a mut dyn Write);

impl Write for Xml<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match bytes.iter().position(|byte| *byte < b' ' && !matches!(byte, b'\t' | b'\n')) {
            Some(0) if bytes[0] == b'\r' => self.0.write_all(b"&#13;").map(|()| 1),
            Some(0) => Err(refusal("a control character")),
            end => self.0.write(&bytes[..end.unwrap_or(bytes.len())]),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// A triple for RDF/XML, where a blank node's label and the end of a predicate must be names, which start with a letter.
pub(crate) fn writable(mut triple: Triple) -> io::Result<Triple> {
    let is_in_name = |letter: &char| letter.is_alphanumeric() || matches!(letter, '_' | '-' | '.');
    if !triple.predicate.as_str().chars().rev().take_while(is_in_name).any(|own| own.is_alphabetic() || own == '_') {
        return Err(refusal(&format!("the predicate {}, which ends in no name", triple.predicate)));
    }
    let rename = |node: &mut BlankNode| *node = BlankNode::new_unchecked(format!("n{}", node.as_str()));
    if let NamedOrBlankNode::BlankNode(node) = &mut triple.subject {
        rename(node);
    }
    if let Term::BlankNode(node) = &mut triple.object {
        rename(node);
    }
    Ok(triple)
}
