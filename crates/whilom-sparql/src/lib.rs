//! SPARQL queries over a whilom store.
