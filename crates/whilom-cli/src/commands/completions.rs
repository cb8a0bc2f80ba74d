use std::io::Write;

use clap::CommandFactory;

use crate::failure::Done;
use crate::session::Session;

/// Print a script that completes whilom's commands and options in your shell
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  whilom completions bash > ~/.local/share/bash-completion/completions/whilom
  whilom completions zsh > ~/.zfunc/_whilom
  whilom completions fish > ~/.config/fish/completions/whilom.fish")]
pub struct Completions {
    /// The shell
    #[arg(value_enum)]
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self, session: &mut Session) -> Done {
        // The generator panics if a write fails, as one to a closed pipe does.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::Cli::command(), "whilom", &mut script);
        Ok(session.out.write_all(&script)?)
    }
}
