//! The commands that start with a dot.

use std::io::Write;
use std::path::Path;

use whilom::{AsOf, Error, ErrorCode, When};
use whilom_protocol::options::ImportOptions;
use whilom_protocol::words;
use whilom_protocol::{Arguments, Settings};

use super::{Shell, listing};
use crate::arguments::read_script;
use crate::commands::{write_plans, write_proof_in};
use crate::failure::{Done, Failure};
use crate::print::{self, counted, one_line};

struct Command {
    name: &'static str,
    /// Empty if it takes none, and in brackets if it may be left out.
    argument: &'static str,
    help: &'static str,
    run: fn(&mut Shell, &str) -> Done,
}

macro_rules! commands {
    ($($name:literal $argument:literal $help:literal $run:expr;)*) => {
        const COMMANDS: &[Command] = &[$(Command { name: $name, argument: $argument, help: $help, run: $run }),*];
    };
}

commands! {
    "list" "" "List the relations, with their counts" |shell, _| listing::relations(shell);
    "rules" "[RELATION]" "Show the stored rules, and the unstored ones by number" listing::rules;
    "load" "FILE [OPTIONS]" "Run a script, or import a .csv, .tsv, .json or .jsonl file" load;
    "save" "[NAME|FILE]" "Add the unstored rules to a stored program (default: shell), or copy them to a new file" save;
    "forget" "N|RELATION|*" "Drop unstored rules" forget;
    "asof" "[TX|TIME]" "Read the store as it was then; alone, the latest again" as_of;
    "rulesasof" "[TX|latest]" "Take the stored rules from another transaction" rules_as_of;
    "at" "[TIME]" "Show the rows that hold then; alone, now again" at;
    "ever" "[on|off]" "Show the whole timeline" ever;
    "timeline" "[on|off|GOAL]" "Draw validity as bars, for every goal or for one" timeline;
    "limit" "N|off" "Show at most N rows" limit;
    "recall" "TEXT" "List the statements that match a text best" recall;
    "about" "VALUE" "List the statements and beliefs that have a value" about;
    "why" "FACT" "Prove a fact down to statements, or show where each rule fails" why;
    "explain" "GOAL" "Show the rows and time of each step of a goal" explain;
    "time" "[on|off]" "Say how long each entry takes" time;
    "help" "" "Show this" help;
    "quit" "" "Leave, as Ctrl-D does" quit;
}

const INTRODUCTION: &str = "\
An entry ends with a dot, and may span lines. Tab completes, and Ctrl-C stops a goal.

  job(alice, acme) from 2020-01-01.    A fact, a `retract` or a `program` is stored at once
  staff(P) :- job(P, _).               A rule is usable at once, and not stored until .save
  ?- staff(P).                         A goal is about now, unless .at or .ever says otherwise
";

/// The program that `.save` alone adds to.
const DEFAULT_PROGRAM: &str = "shell";
const DATA_EXTENSIONS: [&str; 5] = ["csv", "tsv", "json", "jsonl", "ndjson"];

pub fn names() -> impl Iterator<Item = &'static str> {
    COMMANDS.iter().map(|command| command.name)
}

pub fn takes_file(name: &str) -> bool {
    COMMANDS.iter().any(|command| command.name == name && command.argument.contains("FILE"))
}

/// The name and the argument, if the entry is a command.
pub fn split(entry: &str) -> Option<(&str, &str)> {
    let command = entry.trim().strip_prefix('.')?;
    Some(command.split_once(char::is_whitespace).map_or((command, ""), |(name, rest)| (name, rest.trim_start())))
}

pub fn run(shell: &mut Shell, name: &str, argument: &str) -> Done {
    let name = if name == "exit" { "quit" } else { name.trim_end_matches('.') };
    let Some(command) = COMMANDS.iter().find(|command| command.name == name) else {
        return Err(mistake(format!("there is no command `.{name}`: .help lists them")));
    };
    let fits = match command.argument {
        "" => argument.is_empty(),
        usage => usage.starts_with('[') || !argument.is_empty(),
    };
    if !fits {
        return Err(mistake(format!("write `{}`", usage(command))));
    }
    (command.run)(shell, argument)
}

fn usage(command: &Command) -> String {
    format!(".{} {}", command.name, command.argument).trim_end().to_owned()
}

fn mistake(message: impl Into<whilom_core::Message>) -> Failure {
    Error::new(ErrorCode::Input, message).into()
}

/// `on`, `off`, or nothing for `alone`.
fn switch(argument: &str, alone: bool) -> Done<bool> {
    match argument {
        "" => Ok(alone),
        "on" | "off" => Ok(argument == "on"),
        _ => Err(mistake("write on or off")),
    }
}

/// A path as it is typed: perhaps in quotes, or with the backslashes that completion puts before spaces.
fn path_in(argument: &str) -> String {
    let unquoted = ['"', '\''].into_iter().find_map(|quote| argument.strip_prefix(quote)?.strip_suffix(quote));
    let escape = Some('\\').filter(|_| cfg!(unix));
    unquoted.map_or_else(|| rustyline::completion::unescape(argument, escape).into_owned(), str::to_owned)
}

/// What may follow the file in `.load`.
#[derive(clap::Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
struct Flags {
    #[arg(long)]
    relation: Option<String>,
    #[command(flatten)]
    given: ImportOptions,
}

impl Flags {
    fn read(text: &str) -> Done<Self> {
        let words = shlex::split(text).ok_or_else(|| mistake("a quote is not closed"))?;
        <Self as clap::Parser>::try_parse_from(words).map_err(|error| {
            let text = error.to_string();
            let cause = text.lines().next().unwrap_or_default().trim_start_matches("error: ");
            mistake(format!("{cause}: .load takes the options of `whilom import`"))
        })
    }
}

fn load(shell: &mut Shell, argument: &str) -> Done {
    // A file's name may have spaces, so the options start at the first ` --`.
    let (path, flags) = argument.split_at(argument.find(" --").unwrap_or(argument.len()));
    let (path, flags) = if Path::new(&path_in(argument)).exists() { (argument, "") } else { (path.trim_end(), flags) };
    let Flags { relation, given: mut flags } = Flags::read(flags)?;
    let mut settings = Settings { options: shell.options(), ..Settings::default() };
    flags.apply(&mut settings)?;
    let (path, Settings { mut options, import }) = (path_in(path), settings);
    let path = Path::new(&path);
    if path == Path::new("-") {
        return Err(mistake("the shell is reading standard input itself: name a file"));
    }
    if !path.extension().is_some_and(|own| DATA_EXTENSIONS.iter().any(|data| own.eq_ignore_ascii_case(data))) {
        if relation.is_some() || import != whilom::ImportOptions::default() {
            return Err(mistake(format!(
                "{} is taken for a script, and these options are for data files",
                path.display()
            )));
        }
        let script = read_script(path, &mut options)?;
        return shell.execute(&script, options);
    }
    let (mut report, time) =
        shell.work(|pad| pad.database().import_with(&[path], relation.as_deref(), &import, &options))?;
    shell.session.warn(&mut report.warnings);
    print::report(&mut shell.session, &report)?;
    shell.say_time(time)
}

fn save(shell: &mut Shell, argument: &str) -> Done {
    if shell.pad.rules().is_empty() {
        return shell.say("there is no unstored rule");
    } else if argument.contains(['.', '/', '\\']) {
        return copy_rules(shell, &path_in(argument));
    }
    let (name, options) = (if argument.is_empty() { DEFAULT_PROGRAM } else { argument }, shell.options());
    let (mut report, _) = shell.work(|pad| pad.save(name, &options))?;
    shell.session.warn(&mut report.warnings);
    print::report(&mut shell.session, &report)
}

fn copy_rules(shell: &mut Shell, path: &str) -> Done {
    let text: String = shell.pad.rules().iter().flat_map(|rule| [&rule.text, "\n"]).collect();
    std::fs::File::create_new(path)
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .map_err(|cause| Error::new(ErrorCode::Io, format!("cannot create {path}: {cause}; choose another name")))?;
    let rules = counted(shell.pad.rules().len() as u64, "rule");
    shell.say(&format!("{rules} copied to {}, and still not stored", print::printable(path)))
}

fn forget(shell: &mut Shell, which: &str) -> Done {
    let forgotten = shell.pad.forget(|at, rule| which == "*" || which.parse() == Ok(at + 1) || rule.concludes(which));
    if forgotten.is_empty() {
        return Err(mistake(format!("no unstored rule fits `{which}`: .rules lists them")));
    }
    forgotten.iter().try_for_each(|rule| shell.say(&format!("forgot {}", one_line(&rule.text))))
}

fn as_of(shell: &mut Shell, argument: &str) -> Done {
    let state =
        if matches!(argument, "" | "off") { AsOf::Latest } else { argument.parse::<words::AsOf>().map_err(mistake)?.0 };
    let tx = shell.pad.database().snapshot(state)?.tx();
    shell.as_of = state;
    shell.say(&if state == AsOf::Latest {
        "reading the latest state".into()
    } else {
        format!("reading transaction {tx}")
    })
}

fn rules_as_of(shell: &mut Shell, argument: &str) -> Done {
    let state = Some(argument)
        .filter(|it| !matches!(*it, "" | "off"))
        .map(str::parse::<words::AsOf>)
        .transpose()
        .map_err(mistake)?
        .map(|state| state.0);
    shell.pad.database().snapshot(state.unwrap_or_default())?;
    shell.rules_as_of = state;
    Ok(())
}

fn at(shell: &mut Shell, argument: &str) -> Done {
    shell.when = match if matches!(argument, "" | "off") {
        None
    } else {
        argument.parse::<words::Instant>().map_err(mistake)?.0
    } {
        None => None,
        Some(time) if time.is_finite() => Some(When::At(time)),
        Some(_) => return Err(mistake("nothing holds at an infinite time: .ever shows all time")),
    };
    Ok(())
}

fn ever(shell: &mut Shell, argument: &str) -> Done {
    shell.when = switch(argument, true)?.then_some(When::Ever);
    Ok(())
}

fn timeline(shell: &mut Shell, argument: &str) -> Done {
    if let Ok(draws_bars) = switch(argument, !shell.draws_bars) {
        shell.draws_bars = draws_bars;
        shell.when = if draws_bars { Some(When::Ever) } else { shell.when };
        return shell.say(if draws_bars { "bars are on, over the whole timeline" } else { "bars are off" });
    }
    let options = shell.options().ever();
    let (answer, time) = shell.work(|pad| pad.query(argument, &options))?;
    shell.show(&[answer], &options, true)?;
    shell.say_time(time)
}

fn limit(shell: &mut Shell, argument: &str) -> Done {
    let rows = Some(argument).filter(|rows| *rows != "off").map(str::parse).transpose();
    shell.limit = rows.map_err(|_| mistake("write a number of rows, or off"))?;
    Ok(())
}

fn recall(shell: &mut Shell, text: &str) -> Done {
    // The shell's limit guards the screen. It asks for no more hits than are usual.
    let limit = shell.limit.filter(|&limit| limit < whilom::Recall::USUAL_HITS);
    let options = whilom::Options { limit, ..shell.options() };
    let (recall, time) = shell.work(|pad| pad.database().recall_with(text, &options))?;
    print::recall(&mut shell.session, recall)?;
    shell.say_time(time)
}

fn about(shell: &mut Shell, value: &str) -> Done {
    let options = whilom::Options { loose: true, ..shell.options() };
    let (about, time) = shell.work(|pad| pad.database().about_with(value, &options))?;
    print::about(&mut shell.session, about)?;
    shell.say_time(time)
}

fn why(shell: &mut Shell, fact: &str) -> Done {
    let options = whilom::Options { limit: None, ..shell.options() };
    // A proof names each rule's source.
    let (proof, time) = shell.work(|pad| pad.why(fact, &options.script_name("unstored")))?;
    write_proof_in(&mut shell.session, &proof)?;
    shell.say_time(time)
}

fn explain(shell: &mut Shell, goal: &str) -> Done {
    let options = shell.options();
    let (answer, _) = shell.work(|pad| pad.explain(goal, &options))?;
    write_plans(&mut shell.session, &[answer])
}

fn time(shell: &mut Shell, argument: &str) -> Done {
    shell.is_timing = switch(argument, !shell.is_timing)?;
    shell.say(if shell.is_timing { "timing is on" } else { "timing is off" })
}

fn help(shell: &mut Shell, _: &str) -> Done {
    shell.say(INTRODUCTION)?;
    COMMANDS.iter().try_for_each(|command| shell.say(&format!("  {:25} {}", usage(command), command.help)))
}

fn quit(shell: &mut Shell, _: &str) -> Done {
    shell.is_leaving = true;
    Ok(())
}
