//! Each script in `examples/` prints its file in `expected/`. A folder of its name holds its facts.

use std::path::Path;

use assert_cmd::Command;

use crate::{WHILOM, files_in, is_blessing, repository};

#[test]
fn every_example_prints_what_is_expected() {
    let scripts = files_in(&repository().join("examples"), "dl");
    assert!(scripts.len() >= 4);
    for script in scripts {
        let (mut command, facts) = (Command::new(WHILOM), script.with_extension(""));
        command.arg("run").arg(&script);
        if facts.is_dir() {
            command.arg("--facts").arg(&facts);
        }
        let ran = command.assert().success().stderr("");
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/whilom/expected");
        let expected = folder.join(script.file_name().unwrap()).with_extension("txt");
        if is_blessing(&script) {
            std::fs::write(&expected, &ran.get_output().stdout).unwrap();
        }
        ran.stdout(std::fs::read_to_string(&expected).unwrap());
    }
}

#[cfg(unix)]
#[test]
fn the_tour_prints_what_is_expected() {
    let mut tour = Command::new(repository().join("examples/tour.sh"));
    tour.env("WHILOM", WHILOM).assert().success().stderr("").stdout(include_str!("expected/tour.txt"));
}
