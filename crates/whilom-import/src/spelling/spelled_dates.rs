//! Dates as people and programs write them outside ISO 8601: `31/01/2024 9:30 pm`, `Jan 31st, 2024` and their kin.

use whilom_core::Time;

/// Each month in English, German, French, Spanish, Italian, Dutch and Portuguese, where their starts differ.
const MONTHS: [&str; 12] = [
    "january januar jänner janvier enero gennaio januari janeiro",
    "february februar février fevrier febrero febbraio februari fevereiro",
    "march märz mrz mars marzo maart mrt março",
    "april avril abril aprile",
    "may mai mayo maggio mei maio",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre decembre diciembre dicembre dezembro",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// The first year that two digits stand for, as in POSIX and in a pattern's `%y`.
pub(crate) const FIRST_SHORT_YEAR: usize = 1969;

/// Whether a text is a time whose year has two digits.
pub(crate) fn has_short_year(text: &str) -> bool {
    let offset = text.find(':').and_then(|colon| Some(colon + text[colon..].find(['+', '-'])?));
    !text.as_bytes()[..offset.unwrap_or(text.len())].windows(4).any(|four| four.iter().all(u8::is_ascii_digit))
        && read(text, true).or_else(|| read(text, false)).is_some()
}

/// The time that a text spells.
pub(crate) fn read(text: &str, is_day_first: bool) -> Option<Time> {
    if !(6..=96).contains(&text.len()) || text.bytes().filter(u8::is_ascii_digit).count() < 3 {
        return None;
    }
    let text = with_clock_marked(without_zone_name(&text.to_lowercase().replace(['‐', '‑', '–', '−'], "-")));
    let clock_start = text.find(':').map(|colon| text[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).len());
    let (date, clock) = text.split_at(clock_start.unwrap_or(text.len()));
    // C's `ctime` puts the year after the clock.
    let (year, clock): (Vec<_>, Vec<_>) = clock.split_whitespace().partition(|word| is_year(word));
    let date = date.strip_suffix(['t', 'z']).unwrap_or(date);
    let mut words = Vec::from_iter(words(date).into_iter().chain(year));
    let full_year = in_full(date, &words, is_day_first);
    if let Some(year) = &full_year {
        words[2] = year;
    }
    let date = date_in_iso_form(&words, is_day_first)?;
    match &*clock.concat() {
        "" => Time::parse(&date),
        "24:00" | "24:00:00" | "24:00z" | "24:00:00z" => {
            Time::from_millis(Time::parse(&format!("{date}T23:59:59.999"))?.0 + 1)
        }
        clock => Time::parse(&format!("{date}T{}", clock_in_iso_form(clock)?)),
    }
}

/// After an offset, `(CEST)` or `[Europe/Paris]` says nothing more about the instant.
fn without_zone_name(text: &str) -> &str {
    let has_offset = |start: &&str| start.split_once(':').is_some_and(|(_, clock)| clock.contains(['+', '-', 'z']));
    let before = text.strip_suffix([')', ']']).and_then(|text| text.rsplit_once(['(', '[']));
    before.map(|(start, _)| start).filter(has_offset).unwrap_or(text)
}

/// The text with its first colon after the hour, if it has one.
fn with_clock_marked(text: &str) -> String {
    let text = text.replace("a.m.", "am").replace("p.m.", "pm");
    let ends_in_year = |start: &str| start.rsplit(|c: char| !c.is_ascii_digit()).next().is_some_and(is_year);
    match (text.split_once(':'), text.split_at_checked(text.len().saturating_sub(2))) {
        // Cameras write `2024:01:31 09:30:00`, and web servers `31/Jan/2024:09:30:00`.
        (Some((start, _)), _) if is_year(start) => text.replacen(':', "-", 2),
        (Some((start, _)), _) if ends_in_year(start) => text.replacen(':', " ", 1),
        (None, Some((start, half @ ("am" | "pm")))) => format!("{}:00{half}", start.trim_end()),
        (None, Some((start, _))) if start.strip_suffix('t').and_then(Time::parse).is_some() => text + ":00",
        _ => text,
    }
}

fn words(date: &str) -> Vec<&str> {
    let words = date.split(|c: char| c.is_whitespace() || "/.-,年月日".contains(c));
    let is_filler = |word: &str| matches!(word, "" | "at" | "of" | "de") || position_in(&WEEKDAYS, word).is_some();
    let words: Vec<_> = words.filter(|word| !is_filler(word)).collect();
    let [run] = words[..] else { return words };
    // Statistics packages write `31JAN2024`.
    let month = run.trim_matches(|c: char| c.is_ascii_digit());
    run.split_once(month).map_or(words, |(day, year)| vec![day, month, year])
}

/// The year that a date's last two digits stand for. Versions and codes are three short numbers too, so the marks between
/// them must be those of a date.
fn in_full(date: &str, words: &[&str], is_day_first: bool) -> Option<String> {
    let [a, b, year] = words[..] else { return None };
    let short = two_digits(year).filter(|_| year.len() == 2 && !is_year(a))?;
    let has_two = |mark| date.matches(mark).count() == 2;
    let is_date = has_two('/')
        || has_two('-')
        || (has_two('.') && is_day_first && a.len() == 2 && b.len() == 2)
        || [a, b].iter().any(|word| position_in(&MONTHS, word).is_some());
    is_date.then(|| (FIRST_SHORT_YEAR + (short + 100 - FIRST_SHORT_YEAR % 100) % 100).to_string())
}

/// It does not check that the day exists.
fn date_in_iso_form(words: &[&str], is_day_first: bool) -> Option<String> {
    let [a, b, c] = words[..] else { return None };
    let (year, month, day) = match (position_in(&MONTHS, a), position_in(&MONTHS, b)) {
        _ if is_year(a) => (a, b, c),
        _ if !is_year(c) => return None,
        (Some(_), _) => (c, a, b),
        (_, Some(_)) => (c, b, a),
        _ if is_day_first => (c, b, a),
        _ => (c, a, b),
    };
    let month = position_in(&MONTHS, month).map(|at| at + 1).or_else(|| two_digits(month))?;
    let day = two_digits(["st", "nd", "rd", "th", "er"].iter().find_map(|end| day.strip_suffix(end)).unwrap_or(day))?;
    Some(format!("{year}-{month:02}-{day:02}"))
}

fn clock_in_iso_form(clock: &str) -> Option<String> {
    let (hour, rest) = clock.split_once(':')?;
    let (rest, words) =
        rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && !":.,".contains(c)).unwrap_or(rest.len()));
    let hour = two_digits(hour)?;
    let (hour, zone) = match words.split_at_checked(2) {
        Some(("am", zone)) if hour <= 12 => (hour % 12, zone),
        Some(("pm", zone)) if hour <= 12 => (hour % 12 + 12, zone),
        _ => (hour, words),
    };
    let offset = zone.trim_start_matches("utc").trim_start_matches("gmt");
    // Go writes the zone after its offset.
    Some(format!("{hour:02}:{}{}", rest.replace(',', "."), offset.replace("+0000utc", "")))
}

fn is_year(word: &str) -> bool {
    word.len() == 4 && word.bytes().all(|byte| byte.is_ascii_digit())
}

fn two_digits(word: &str) -> Option<usize> {
    (word.len() <= 2 && word.bytes().all(|byte| byte.is_ascii_digit())).then(|| word.parse().ok())?
}

/// The entry that `word` names or abbreviates to at least three letters, unless it could be two, as `jui` could.
fn position_in(entries: &[&str], word: &str) -> Option<usize> {
    if word.len() < 3 || !word.starts_with(char::is_alphabetic) {
        return None;
    }
    let has_name = |names: &&str| names.split(' ').any(|name| name.starts_with(word));
    entries.iter().position(has_name).filter(|&first| entries.iter().rposition(has_name) == Some(first))
}
