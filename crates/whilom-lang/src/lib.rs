//! The whilom language: text to checked program.

pub mod checked;
