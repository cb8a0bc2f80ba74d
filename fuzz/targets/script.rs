//! Any text parses and checks without a panic, and formatting it changes only its blanks, once.
#![no_main]

use std::borrow::Cow;

use whilom::Options;
use whilom_fuzz::{accepted, assert_inert};
use whilom_lang::TokenClass;

fn words(text: &str) -> Vec<Cow<'_, str>> {
    let tokens = whilom_lang::tokens(text).filter(|(class, _)| *class != TokenClass::Comment);
    tokens.map(|(_, range)| whilom_core::printable(&text[range])).filter(|word| word != ".").collect()
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let options = Options::new();
    whilom_lang::awaited(text);
    let graph = accepted(whilom::graph(text, &options));
    graph.iter().for_each(|dot| assert_inert(dot));
    let Some(formatted) = accepted(whilom::format(text, &options)) else { return assert!(graph.is_none()) };
    assert_inert(&formatted);
    assert_eq!(words(&formatted), words(text));
    assert_eq!(whilom::format(&formatted, &options).unwrap(), formatted);
    assert_eq!(whilom::graph(&formatted, &options).ok(), graph);
});
