//! Completions for the command line.

use std::process::Command;

use crate::Folder;

#[test]
fn bash_completes_commands_and_options() {
    let folder = Folder::new();
    folder.write("whilom.bash", folder.run(0, "completions bash").out);
    let script = r#"
        source whilom.bash
        COMP_WORDS=(whilom she) COMP_CWORD=1; _whilom whilom she whilom; echo "${COMPREPLY[@]}"
        COMP_WORDS=(whilom mcp --read) COMP_CWORD=2; _whilom whilom --read mcp; echo "${COMPREPLY[@]}""#;
    let output = Command::new("bash").args(["-c", script]).current_dir(folder.path("")).output().unwrap();
    assert_eq!(String::from_utf8(output.stdout).unwrap(), "shell\n--read-only\n");
    for shell in ["zsh", "fish", "powershell", "elvish"] {
        assert!(folder.run(0, &format!("completions {shell}")).out.contains("rules-as-of"));
    }
}
