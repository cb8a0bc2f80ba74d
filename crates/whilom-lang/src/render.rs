//! Errors and warnings for a terminal, with the line that each points at.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use whilom_core::{Error, Place, Warning, is_unprintable, printable};

/// How many characters of a line are shown before the place, of it, and after it.
const CONTEXT: usize = 70;
/// How many characters are shown of each end of a message's line, which may quote a huge name.
const MESSAGE_END: usize = 2000;

/// An error and those that came with it, each with the line that it points at, for a terminal.
pub fn render_error(error: &Error, color: bool) -> String {
    let one =
        |error: &Error| render(Level::ERROR, Some(error.code.name()), &error.message, error.place.as_ref(), color);
    std::iter::once(error).chain(&error.more).map(one).collect::<Vec<_>>().join("\n\n")
}

/// A warning with the line that it points at, for a terminal.
pub fn render_warning(warning: &Warning, color: bool) -> String {
    render(Level::WARNING, None, &warning.message, warning.place.as_ref(), color)
}

fn render(level: Level<'_>, code: Option<&str>, message: &str, place: Option<&Place>, color: bool) -> String {
    let mut title = level.primary_title(message.lines().map(message_line).collect::<Vec<_>>().join("\n"));
    if let Some(code) = code {
        title = title.id(code);
    }
    let renderer = if color { Renderer::styled() } else { Renderer::plain() }.term_width(4 * CONTEXT);
    let Some(place) = place else { return renderer.render(&[Group::with_title(title)]) };
    let (path, (line, column)) = (inert(&place.source.name), place.line_and_column());
    let [before, marked, after] = surroundings(place);
    let annotation = AnnotationKind::Primary.span(before.len()..before.len() + marked.len());
    // The library counts the column in the line as it was cut.
    let [shown, real] = [before.chars().count() + 1, column].map(|column| format!("{path}:{line}:{column}"));
    let snippet = Snippet::source([before, marked, after].concat()).path(&path).line_start(line);
    renderer.render(&[title.element(snippet.annotation(annotation))]).replacen(&shown, &real, 1)
}

/// The place's first line in three parts, each cut to a length that a terminal can show.
fn surroundings(place: &Place) -> [String; 3] {
    let (text, start) = (&place.source.text, place.range.start);
    let in_line = |c: &char| *c != '\n' && *c != '\r';
    let cut = |characters: &mut dyn Iterator<Item = char>| {
        let mut kept: Vec<_> = characters.take_while(in_line).filter(|c| *c != '\u{feff}').take(CONTEXT + 1).collect();
        kept.iter_mut().skip(CONTEXT).for_each(|c| *c = '…');
        kept
    };
    let mut before = cut(&mut text[..start].chars().rev());
    before.reverse();
    let marked = cut(&mut place.text().chars());
    let is_whole = marked.len() == place.text().chars().take(CONTEXT + 2).count() && marked.len() <= CONTEXT;
    let after = if is_whole { cut(&mut text[place.range.end..].chars()) } else { Vec::new() };
    [before, marked, after].map(|part| inert(&String::from_iter(part)))
}

fn message_line(line: &str) -> String {
    let mut starts = line.char_indices().map(|(at, _)| at);
    match (starts.nth(MESSAGE_END), starts.nth_back(MESSAGE_END)) {
        (Some(head), Some(tail)) => format!("{} … {}", printable(&line[..head]), printable(&line[tail..])),
        _ => printable(line).into_owned(),
    }
}

/// With one harmless character for each unprintable one, so that columns keep their numbers.
fn inert(text: &str) -> String {
    text.replace(|c| is_unprintable(c) && c != '\t', "\u{fffd}")
}
