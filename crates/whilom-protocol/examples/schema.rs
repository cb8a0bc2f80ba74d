//! Prints the JSON Schema from which `.ci/generate` makes the types of Python and TypeScript.

fn main() {
    println!("{:#}", whilom_protocol::schema());
}
