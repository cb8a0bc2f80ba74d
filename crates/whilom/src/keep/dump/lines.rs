//! A record of a history as one line of a dump, out and in.

use serde_json::{Map, json};
use whilom_core::json::{Json, NUMBER_TAG, append, tag_long_numbers, to_json, to_line, value_from_json};
use whilom_core::{Error, ErrorCode, Interval, Name, Result, Time, Type, Validity, Value};
use whilom_store::{Column, MAX_ARITY, Origin, Record, Relation, Transaction, Tx};

use crate::write::receipt;

/// Appends a record of transaction `tx`.
pub fn write(line: &mut Vec<u8>, tx: Tx, record: &Record) -> Result<()> {
    match record {
        Record::Transaction(transaction) => line.extend(to_line(&transaction_json(transaction)?).into_bytes()),
        Record::Relation(relation, origin) => {
            line.extend(to_line(&relation_json(relation, origin.as_ref(), tx)).into_bytes())
        }
        Record::Dropped(name) => {
            line.extend(to_line(&json!({"relation": **name, "tx": tx, "dropped": true})).into_bytes())
        }
        Record::End(id, Some(heir)) => {
            line.extend(to_line(&json!({"statement": id, "tx": tx, "valid": [], "into": heir})).into_bytes())
        }
        Record::Version { id, relation, values, valid, copy } => {
            write_statement(line, *id, tx, Some((relation, values)), valid.intervals(), *copy)
        }
        Record::End(id, None) => write_statement(line, *id, tx, None, &[], 0),
    }
    Ok(())
}

fn transaction_json(transaction: &Transaction) -> Result<Json> {
    let mut json = json!({"tx": transaction.tx, "time": transaction.time.to_string()});
    if let Some(clock) = transaction.clock {
        json["clock"] = clock.to_string().into();
    }
    if transaction.is_erasure {
        json["erasure"] = true.into();
    }
    if !transaction.meta.is_empty() {
        json["meta"] = transaction.meta.iter().map(|(key, value)| (&**key, to_json(value))).collect();
    }
    if let Some(id) = &transaction.request_id {
        json["request_id"] = id.as_str().into();
    }
    if let Some(fingerprint) = transaction.fingerprint {
        json["fingerprint"] = format!("{fingerprint:032x}").into();
    }
    if !transaction.report.is_empty() {
        json["report"] = receipt::as_json(transaction)?;
    }
    Ok(json)
}

fn relation_json(relation: &Relation, origin: Option<&Origin>, tx: Tx) -> Json {
    let column = |Column { name, kind, nullable }: &Column| match nullable {
        true => json!({"name": name, "type": kind, "nullable": true}),
        false => json!({"name": name, "type": kind}),
    };
    let columns: Json = relation.columns.iter().map(column).collect();
    let mut json = json!({"relation": *relation.name, "tx": tx, "columns": columns, "key": relation.key, "declared": relation.declared});
    if let Some(Origin { relation, columns }) = origin {
        json["was"] = json!({"relation": **relation, "columns": columns});
    }
    json
}

/// Most lines are these, so they are written with no document in between.
fn write_statement(
    line: &mut Vec<u8>,
    id: u64,
    tx: Tx,
    fact: Option<(&Name, &[Value])>,
    valid: &[Interval],
    copy: u32,
) {
    for (before, number) in [("{\"statement\": ", id), (", \"tx\": ", tx)] {
        line.extend_from_slice(before.as_bytes());
        line.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
    }
    if let Some((relation, values)) = fact {
        line.extend_from_slice(b", \"relation\": ");
        append(line, &Value::String(relation.clone()));
        line.extend_from_slice(b", \"values\": ");
        write_list(line, values, append);
    }
    line.extend_from_slice(b", \"valid\": ");
    write_list(line, valid, |line, span| write_list(line, &[span.from, span.to], write_end));
    if copy > 0 {
        line.extend_from_slice(b", \"copy\": ");
        line.extend_from_slice(itoa::Buffer::new().format(copy).as_bytes());
    }
    line.push(b'}');
}

fn write_list<T>(line: &mut Vec<u8>, items: &[T], write: impl Fn(&mut Vec<u8>, &T)) {
    line.push(b'[');
    for (position, item) in items.iter().enumerate() {
        line.extend_from_slice(if position > 0 { b", " } else { b"" });
        write(line, item);
    }
    line.push(b']');
}

/// An end that is finite but off the timeline, such as that of its last instant, has only its milliseconds.
fn write_end(line: &mut Vec<u8>, end: &Time) {
    match Time::from_millis(end.0) {
        Some(time) => {
            line.push(b'"');
            time.with_text(|text| line.extend_from_slice(text.as_bytes()));
            line.push(b'"');
        }
        None if end.is_finite() => line.extend_from_slice(itoa::Buffer::new().format(end.0).as_bytes()),
        None => line.extend_from_slice(b"null"),
    }
}

/// The fields of a line that have not been read yet.
pub struct Fields(Map<String, Json>);

pub fn nonsense(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::Input, message)
}

impl Fields {
    pub fn parse(line: &[u8]) -> Result<Self> {
        serde_json::from_slice(&tag_long_numbers(line, NUMBER_TAG)).map(Self).map_err(|error| match error.is_eof() {
            true => nonsense("the line is cut short"),
            false => nonsense(format!("the line is not a JSON object, from column {}", error.column())),
        })
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// Reads a field, which is `null` if it is absent.
    pub fn take<T>(&mut self, name: &str, read: impl FnOnce(Json) -> Option<T>) -> Result<T> {
        let field = self.0.swap_remove(name).unwrap_or_default();
        read(field).ok_or_else(|| nonsense(format!("\"{name}\" is missing, or is not what a dump holds there")))
    }

    pub fn number(&mut self, name: &str) -> Result<u64> {
        self.take(name, |json| json.as_u64())
    }

    /// Fails if any field is left.
    pub fn finish(self) -> Result<()> {
        let unknown = |name: &String| format!("no such line has a field {}", crate::wording::value(&(&**name).into()));
        self.0.keys().next().map_or(Ok(()), |name| Err(nonsense(unknown(name))))
    }

    /// The line's record, and the transaction that it belongs to.
    pub fn into_record(mut self) -> Result<(Tx, Record)> {
        let tx = self.number("tx")?;
        let record = match (self.has("statement"), self.has("relation")) {
            (true, _) => self.statement()?,
            (false, true) if self.has("dropped") => {
                self.take("dropped", |json| (json == true).then_some(()))?;
                Record::Dropped(self.relation_name()?)
            }
            (false, true) => Record::Relation(self.relation()?, self.take("was", |json| optional(&json, origin))?),
            (false, false) => Record::Transaction(self.transaction(tx)?),
        };
        self.finish().map(|()| (tx, record))
    }

    fn statement(&mut self) -> Result<Record> {
        let (id, valid) = (self.number("statement")?, self.take("valid", validity)?);
        let copy = self.take("copy", |json| optional(&json, |copy| copy.as_u64()?.try_into().ok()))?.unwrap_or(0);
        if valid.is_empty() {
            return Ok(Record::End(id, self.take("into", |json| optional(&json, Json::as_u64))?));
        }
        let values = self.take("values", |json| list(&json, |value| value_from_json(value).ok()))?;
        Ok(Record::Version { id, relation: self.relation_name()?, values, valid, copy })
    }

    fn relation_name(&mut self) -> Result<Name> {
        self.take("relation", |json| name(&json).filter(|name| !name.contains(char::is_control)))
    }

    fn relation(&mut self) -> Result<Relation> {
        let relation = self.relation_name()?;
        whilom_import::files::check_name(&relation)?;
        let kind = |json: &Json| Type::ALL.into_iter().find(|kind| Some(kind.name()) == json.as_str());
        let column = |json: &Json| {
            let json = json.as_object()?;
            let nullable = json.get("nullable").map_or(Some(false), Json::as_bool)?;
            Some(Column {
                name: optional(json.get("name")?, name)?,
                kind: optional(json.get("type")?, kind)?,
                nullable,
            })
        };
        let positions = |json: &Json| list(json, |at| at.as_u64()?.try_into().ok()).filter(|key| !key.is_empty());
        let columns = self.take("columns", |json| list(&json, column))?;
        let key = self.take("key", |json| optional(&json, positions))?;
        let declared = self.take("declared", |json| json.as_bool())?;
        Ok(Relation {
            name: relation,
            columns,
            declared,
            key,
            first_tx: 0,
            null_columns: Vec::new(),
            has_copies: false,
            statements: 0,
            timed: 0,
        })
    }

    fn transaction(&mut self, tx: Tx) -> Result<Transaction> {
        let pair = |(key, value): (&String, &Json)| Some((key.as_str().into(), value_from_json(value).ok()?));
        let meta = |json: &Json| json.as_object()?.iter().map(pair).collect::<Option<Vec<_>>>();
        let request_id = |json: &Json| json.as_str().filter(|id| !id.is_empty()).map(str::to_owned);
        let report = |json: &Json| Some(json.to_string().into_bytes());
        let time = |json: &Json| Time::parse(json.as_str()?);
        let fingerprint = |json: &Json| u128::from_str_radix(json.as_str().filter(|hex| hex.len() == 32)?, 16).ok();
        let transaction = Transaction {
            tx,
            time: self.take("time", |json| time(&json))?,
            clock: self.take("clock", |json| optional(&json, time))?,
            fingerprint: self.take("fingerprint", |json| optional(&json, fingerprint))?,
            is_erasure: self.take("erasure", |json| optional(&json, Json::as_bool))?.unwrap_or(false),
            meta: self.take("meta", |json| optional(&json, meta))?.unwrap_or_default(),
            request_id: self.take("request_id", |json| optional(&json, request_id))?,
            report: self.take("report", |json| optional(&json, report))?.unwrap_or_default(),
            relations: Vec::new(),
        };
        receipt::read(&transaction).map(|_| transaction).map_err(|_| nonsense("\"report\" is not a transaction's"))
    }
}

/// Reads what may be `null`.
pub fn optional<T>(json: &Json, read: impl FnOnce(&Json) -> Option<T>) -> Option<Option<T>> {
    if json.is_null() { Some(None) } else { read(json).map(Some) }
}

fn list<T>(json: &Json, read: impl Fn(&Json) -> Option<T>) -> Option<Vec<T>> {
    json.as_array()?.iter().map(read).collect()
}

fn name(json: &Json) -> Option<Name> {
    json.as_str().map(Name::from)
}

fn origin(json: &Json) -> Option<Origin> {
    let position = |json: &Json| optional(json, |at| at.as_u64()?.try_into().ok().filter(|at| *at < MAX_ARITY));
    let relation = name(&json["relation"]).filter(|name| whilom_lang::check_relation_name(name).is_ok())?;
    Some(Origin { relation, columns: list(&json["columns"], position)? })
}

/// Intervals that are in order, and neither empty nor touching.
fn validity(json: Json) -> Option<Validity> {
    let end = |json: &Json, open: Time| match json {
        Json::Null => Some(open),
        Json::String(text) => Time::parse(text),
        _ => json.as_i64().map(Time).filter(|end| Time::from_millis(end.0).is_none()),
    };
    let mut valid = Validity::default();
    for span in json.as_array()? {
        let [from, to] = span.as_array()?.as_slice() else { return None };
        let span = Interval::new(end(from, Time::NEG_INF)?, end(to, Time::INF)?);
        if span.is_empty() || valid.intervals().last().is_some_and(|last| last.to >= span.from) {
            return None;
        }
        valid.insert(span);
    }
    Some(valid)
}
