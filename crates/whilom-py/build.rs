//! Writes the licence notices of the libraries in the native module, which maturin puts in the wheel.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=../../Cargo.lock");
    #[cfg(feature = "python")]
    {
        let notices = whilom_notices::notices("whilom-py", &std::env::var("TARGET")?)?;
        std::fs::write(std::env::var("OUT_DIR")? + "/THIRD-PARTY-LICENSES.txt", notices)?;
    }
    Ok(())
}
