//! Interning many values at once, on several threads.
//!
//! It goes in rounds. In each, the threads read and hash some values and look them up, which changes nothing. One thread
//! then adds those that were missing, in order. So codes follow the order of first appearance, whatever the threads do.

use std::hint::black_box;

use super::word::{Form, Word};
use super::{Code, Dictionary};
use crate::{Guard, Result, Value, parallel};

/// How many lookups wait for memory together.
const BATCH: usize = if cfg!(test) { 3 } else { 128 };

/// How many values repay starting a thread.
const VALUES_A_THREAD: usize = if cfg!(test) { 5 } else { 1 << 15 };

/// A table with fewer slots stays in cache by itself.
const PREFETCH_ABOVE: usize = if cfg!(test) { 32 } else { 1 << 15 };

/// Room is made for the values that are expected, but for no more than so many times those that have come.
const MOST_GROWTH: usize = 8;

/// A value on its way into a [`Dictionary`].
pub struct Incoming<'a>(Kind<'a>);

/// Every field has whole words, so that one stays in registers.
enum Kind<'a> {
    Code(u64),
    Word(Word),
    Text(&'a str),
    Wrapped(&'a str),
    Value(Box<Value>),
}

impl<'a> Incoming<'a> {
    /// A string, which is copied only if it is new.
    #[inline(always)]
    pub fn text(text: &'a str) -> Self {
        Self(if let Form::Word(word) = Form::of_text(text) { Kind::Word(word) } else { Kind::Text(text) })
    }

    /// The list of one string, which must leave it within the limit on lists.
    #[inline(always)]
    pub fn wrapped(text: &'a str) -> Self {
        Self(Kind::Wrapped(text))
    }

    /// An integer.
    #[inline(always)]
    pub fn integer(int: i64) -> Self {
        Self(Dictionary::small(int).map_or(Kind::Word(Word::of_integer(int)), |code| Kind::Code(code.into())))
    }

    /// Any value.
    #[inline(always)]
    pub fn value(value: Value) -> Self {
        Self(match (&value, Form::of(&value)) {
            (&Value::Int(int), _) => return Self::integer(int),
            (Value::Null, _) => Kind::Code(Dictionary::NULL.into()),
            (_, Form::Word(word)) => Kind::Word(word),
            _ => Kind::Value(Box::new(value)),
        })
    }

    /// No value, but a number to put in the place of its code.
    #[inline(always)]
    pub fn mark(code: Code) -> Self {
        Self(Kind::Code(code.into()))
    }
}

/// The values of one run that have no codes yet.
#[derive(Default)]
struct Missing<'a> {
    wanted: Vec<Wanted<'a>>,
    /// Those that are neither words nor borrowed.
    values: Vec<Value>,
}

#[derive(Clone, Copy)]
enum Held<'a> {
    Word(Word),
    Text(&'a str),
    Wrapped(&'a str),
    /// A position in [`Missing::values`].
    Value(usize),
}

impl Held<'_> {
    #[inline(always)]
    fn form<'f>(&'f self, values: &'f [Value]) -> Form<'f> {
        match *self {
            Self::Word(word) => Form::Word(word),
            Self::Text(text) => Form::Text(text),
            Self::Wrapped(text) => Form::Wrapped(text),
            Self::Value(at) => Form::of(&values[at]),
        }
    }
}

#[derive(Clone, Copy)]
struct Wanted<'a> {
    value: Held<'a>,
    /// The high half of its hash.
    hash: u32,
    /// Its position in its run.
    at: u32,
}

impl Wanted<'_> {
    #[inline(always)]
    fn hash(&self) -> u64 {
        u64::from(self.hash) << 32
    }
}

impl Dictionary {
    /// Interns one run of values after another, and writes the codes of each to the slice beside it. A run is one
    /// thread's job, so it should have some thousands of values.
    ///
    /// ```
    /// use whilom_core::{Dictionary, Guard, Incoming};
    ///
    /// let (mut dictionary, mut codes) = (Dictionary::default(), [0; 3]);
    /// let names = ["ann", "bob", "ann"].into_iter().map(Incoming::text);
    /// dictionary.intern_runs(vec![(&mut codes[..], names)], &Guard::default())?;
    /// assert_eq!(codes, ["ann", "bob", "ann"].map(|name| dictionary.intern_str(name)));
    /// # Ok::<(), whilom_core::Error>(())
    /// ```
    pub fn intern_runs<'a>(
        &mut self,
        runs: Vec<(&mut [Code], impl Iterator<Item = Incoming<'a>> + Send)>,
        guard: &Guard,
    ) -> Result<()> {
        let mut left: usize = runs.iter().map(|(codes, _)| codes.len()).sum();
        let threads = if left < 2 * VALUES_A_THREAD { 1 } else { guard.threads.get() };
        let (mut runs, mut charge, mut spare) = (runs.into_iter(), guard.no_charge(), Vec::new());
        let (before, mut finds_some) = (self.bytes(), self.entries.len() > 1);
        while left > 0 {
            self.start();
            let (mut round, mut count) = (Vec::new(), 0);
            while (round.len() < threads || count < threads * VALUES_A_THREAD)
                && let Some(run) = runs.next()
            {
                count += run.0.len();
                round.push((run, spare.pop().unwrap_or_default()));
            }
            let looks_up = finds_some && threads > 1;
            let jobs = parallel::map(threads, round, |((codes, values), mut missing)| {
                self.read_run(codes, values, looks_up, &mut missing);
                Ok((codes, missing))
            })?;
            let known = self.entries.len();
            for (codes, mut missing) in jobs {
                self.add_all(&missing, codes);
                missing.wanted.clear();
                missing.values.clear();
                spare.push(missing);
            }
            let added = self.entries.len() - known;
            (left, finds_some) = (left - count, added < count - count / 8);
            self.expect(added, (left as u128 * added as u128 / count.max(1) as u128) as usize, guard);
            charge.set(self.bytes().saturating_sub(before))?;
            guard.check(0)?;
        }
        Ok(())
    }

    /// Writes the codes that are known, and lists the other values.
    fn read_run<'a>(
        &self,
        codes: &mut [Code],
        values: impl Iterator<Item = Incoming<'a>>,
        looks_up: bool,
        Missing { wanted, values: owned }: &mut Missing<'a>,
    ) {
        let mut settled = 0;
        for (at, value) in values.take(codes.len()).enumerate() {
            let mut want = |value: Held<'a>, hash: u64| {
                wanted.push(Wanted { value, hash: (hash >> 32) as u32, at: at as u32 });
            };
            match value.0 {
                Kind::Code(code) => codes[at] = code as Code,
                Kind::Word(word) => want(Held::Word(word), self.hash(Form::Word(word))),
                Kind::Text(text) => want(Held::Text(text), self.hash(Form::Text(text))),
                Kind::Wrapped(text) => want(Held::Wrapped(text), self.hash(Form::Wrapped(text))),
                Kind::Value(value) => want(Held::Value(owned.len()), self.hash(Form::of(owned.push_mut(*value)))),
            }
            if looks_up && (wanted.len() == settled + BATCH || at + 1 == codes.len()) {
                self.prefetch(&wanted[settled..]);
                let unsettled = settled..wanted.len();
                for next in unsettled {
                    let one = &wanted[next];
                    match self.slots[self.probe(one.hash(), one.value.form(owned))] {
                        0 => {
                            wanted.swap(settled, next);
                            settled += 1;
                        }
                        slot => codes[one.at as usize] = slot as Code,
                    }
                }
                wanted.truncate(settled);
            }
        }
    }

    fn add_all(&mut self, Missing { wanted, values }: &Missing, codes: &mut [Code]) {
        for batch in wanted.chunks(BATCH) {
            self.prefetch(batch);
            for one in batch {
                let form = one.value.form(values);
                let make = || if let Held::Value(at) = one.value { values[at].clone() } else { form.value() };
                codes[one.at as usize] = self.find_or_add(one.hash(), form, make);
            }
        }
    }

    /// Reads the slot of each value, then its word, then its text. No branch in a loop waits for what it reads, so
    /// the cache misses of each loop overlap.
    #[inline]
    fn prefetch(&self, batch: &[Wanted]) {
        if self.slots.len() <= PREFETCH_ABOVE {
            return;
        }
        let mut slots = [0; BATCH];
        slots.iter_mut().zip(batch).for_each(|(slot, one)| *slot = *self.slots.home(one.hash()));
        let (mut numbers, mut count) = ([0; BATCH], 0);
        for (slot, one) in slots.iter().zip(batch) {
            numbers[count] = (*slot as Code).wrapping_sub(Self::FIRST_ENTRY) as usize;
            count += usize::from((slot ^ one.hash()) >> 32 == 0);
        }
        let words = || numbers[..count].iter().filter_map(|&number| self.entries.word(number));
        black_box(words().fold(0, |all, word| all ^ word.bits()));
        if batch.first().is_some_and(|one| matches!(one.value, Held::Text(_))) {
            black_box(words().fold(0, |all, word| all ^ self.entries.first_byte(word)));
        }
    }

    /// If `soon` more entries would make the table grow, makes room for `in_all`, which spares it several doublings.
    fn expect(&mut self, soon: usize, in_all: usize, guard: &Guard) {
        let (known, more) = (self.entries.len(), in_all.min(MOST_GROWTH * self.entries.len()));
        let bytes = (known + more).saturating_mul(2 * size_of::<u64>() + size_of::<Word>());
        if 2 * (known + soon.min(more)) > self.slots.len() && guard.memory.has_room_for(bytes.saturating_mul(4)) {
            self.slots.grow(2 * (known + more) + more / 8, |&slot| slot);
            self.entries.reserve(more + more / 16);
        }
    }
}
