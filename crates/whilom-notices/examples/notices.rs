//! `cargo run --example notices PACKAGE TARGET` prints the notices to ship with that build.
//!
//! It is an example because `cargo install --git` needs the command to be the repository's only binary.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, package, target] = &Vec::from_iter(std::env::args())[..] else {
        return Err("name a package and a target, such as: whilom-cli x86_64-unknown-linux-gnu".into());
    };
    print!("{}", whilom_notices::notices(package, target)?);
    Ok(())
}
