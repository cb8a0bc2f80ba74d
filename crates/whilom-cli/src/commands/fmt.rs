use std::io::Write;
use std::path::{Path, PathBuf};

use whilom::{Error, ErrorCode};

use crate::arguments::read_script;
use crate::failure::{Done, Failure};
use crate::print::{self, printable};
use crate::session::Session;

/// Print scripts in the standard layout, with their comments
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  whilom fmt rules.dl
  whilom fmt --write *.dl
  whilom fmt --check *.dl")]
pub struct Fmt {
    /// The scripts' paths, or - for standard input
    #[arg(value_name = "SCRIPT", required_unless_present = "inline")]
    paths: Vec<PathBuf>,
    /// The script itself
    #[arg(short = 'e', value_name = "TEXT", allow_hyphen_values = true, conflicts_with_all = ["paths", "write"])]
    inline: Option<String>,
    /// Name the scripts that are not in the standard layout, and exit with 1 if there are any
    #[arg(long)]
    check: bool,
    /// Replace each file instead of printing it
    #[arg(long, short, conflicts_with = "check")]
    write: bool,
}

impl Fmt {
    pub fn run(self, session: &mut Session) -> Done {
        let mut is_formatted = true;
        for path in self.paths.iter().map(Some).chain(self.inline.as_ref().map(|_| None)) {
            let mut options = session.options();
            let text = path
                .map_or_else(|| Ok(self.inline.clone().unwrap_or_default()), |path| read_script(path, &mut options))?;
            let formatted = whilom::format(&text, &options)?;
            match path.filter(|path| self.write && **path != Path::new("-")) {
                _ if formatted == text && self.check => {}
                _ if self.check => {
                    let name = options.script_name.as_deref().unwrap_or("the text");
                    session.note(format_args!("{} is not in the standard layout", printable(name)));
                    is_formatted = false;
                }
                Some(_) if formatted == text => {}
                Some(path) => replace(path, &formatted).map_err(|error| {
                    Error::new(ErrorCode::Io, format!("cannot replace {}: {error}", path.display()))
                })?,
                None => print::text(session, "text", &formatted)?,
            }
        }
        if is_formatted { Ok(()) } else { Err(Failure::Unformatted) }
    }
}

/// Leaves the old text or the new one, whatever fails.
fn replace(path: &Path, text: &str) -> std::io::Result<()> {
    let path = path.canonicalize()?;
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    file.write_all(text.as_bytes())?;
    file.as_file().set_permissions(path.metadata()?.permissions())?;
    file.as_file().sync_all()?;
    file.persist(&path).map(drop).map_err(|error| error.error)
}
