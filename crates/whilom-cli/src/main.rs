//! The whilom command line.

fn main() {}
