//! Tests of whilom as a whole.
