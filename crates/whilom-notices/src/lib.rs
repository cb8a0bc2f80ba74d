//! The licence notices of the libraries that are compiled into a package, which must be shipped with it.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// A list of the libraries in `package` when it is built for `target`, and then each of their notices once.
pub fn notices(package: &str, target: &str) -> Result<String> {
    // Only `cargo tree` knows what one package's features bring in, and only `cargo metadata` where that is.
    let tree = cargo(&["tree", "-p", package, "--target", target, "--edges=normal,no-proc-macro", "--prefix=none"])?;
    let linked: BTreeSet<_> = tree.lines().skip(1).map(|line| Vec::from_iter(line.split(' ').take(2))).collect();
    let metadata = cargo(&["metadata", "--format-version=1", "--filter-platform", target])?;
    let metadata: serde_json::Value = serde_json::from_str(&metadata)?;

    let mut list = format!("# The libraries in {package}\n\nRust's standard library: MIT OR Apache-2.0\n");
    let mut holders = BTreeMap::<String, BTreeSet<&str>>::new();
    for library in metadata["packages"].as_array().ok_or("cargo lists no packages")? {
        let field = |key: &str| library[key].as_str().unwrap_or_default();
        if linked.contains(&vec![field("name"), &format!("v{}", field("version"))]) {
            list +=
                format!("{} {}: {} {}", field("name"), field("version"), field("license"), field("repository")).trim();
            let files = notice_files(Path::new(field("manifest_path")).with_file_name(""))?;
            if files.is_empty() {
                list += &credit(library);
            }
            list.push('\n');
            for file in files {
                let text = String::from_utf8_lossy(&std::fs::read(file)?).trim().replace("\r\n", "\n");
                holders.entry(text).or_default().insert(field("name"));
            }
        }
    }
    let texts =
        holders.into_iter().map(|(text, names)| format!("\n## {}\n\n{text}\n", Vec::from_iter(names).join(", ")));
    Ok(list + &texts.collect::<String>())
}

/// What stands in for the notice of a library that comes with none.
fn credit(library: &serde_json::Value) -> String {
    let authors = library["authors"].as_array().into_iter().flatten().filter_map(|author| author.as_str());
    let names = Vec::from_iter(authors.map(|author| author.split(" <").next().unwrap_or(author))).join(", ");
    format!(" (by {}, under the licence's standard text)", if names.is_empty() { "its authors" } else { &names })
}

fn cargo(arguments: &[&str]) -> Result<String> {
    let cargo = std::env::var_os("CARGO").unwrap_or("cargo".into());
    let output = Command::new(cargo).args(arguments).args(["--all-features", "--color=never"]).output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

/// Looks at every depth, since a library may bundle C code or data with a licence of its own.
fn notice_files(folder: PathBuf) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in folder.read_dir()? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        if path.is_dir() {
            files.extend(notice_files(path)?);
        } else if ["license", "licence", "copying", "copyright", "notice"].iter().any(|start| name.starts_with(start)) {
            files.push(path);
        }
    }
    Ok(files)
}
