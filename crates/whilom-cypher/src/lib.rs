//! Cypher queries over a whilom store.
