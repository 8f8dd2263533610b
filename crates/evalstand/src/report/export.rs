//! Writes a run's results for other programs, as JSON Lines or CSV.

use std::io::{self, Write};

use evalstand_core::conversation::Course;
use evalstand_core::value::{self, Object, Value};
use evalstand_core::{CaseResult, Span, Status, Usage};
use evalstand_history::store::{Run, Store};
use serde::{Serialize, Serializer};

/// A result in the shape that `export` promises, with every key present.
#[derive(Serialize)]
pub struct Exported<'a> {
    case_id: &'a str,
    position: usize,
    repeat: u32,
    status: Status,
    input: &'a Value,
    expected: &'a Value,
    metadata: &'a Object,
    output: &'a Value,
    /// Set if evalstand held the conversation.
    conversation: Option<Course>,
    error: Option<&'a str>,
    error_frames: &'a [String],
    latency_ms: Option<f64>,
    /// Unknown when those of any call are.
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    /// Unknown when any call is unpriced.
    cost_usd: Option<f64>,
    scores: Vec<ExportedScore<'a>>,
    #[serde(serialize_with = "with_every_key")]
    traces: &'a [Span],
    printed: &'a str,
    columns: &'a Object,
}

#[derive(Serialize)]
struct ExportedScore<'a> {
    name: &'a str,
    value: Option<f64>,
    passed: Option<bool>,
    error: &'a Option<String>,
    /// False for a skip.
    applies: bool,
    metadata: &'a Object,
}

impl<'a> From<&'a CaseResult> for Exported<'a> {
    fn from(result: &'a CaseResult) -> Self {
        let usage = Usage::of(&result.traces);
        let scores = result.scores.iter().map(|it| ExportedScore {
            name: &it.name,
            value: it.value,
            passed: it.passed,
            error: &it.error,
            applies: !it.not_applicable,
            metadata: &it.metadata,
        });
        Self {
            case_id: &result.case.id,
            position: result.position,
            repeat: result.repeat,
            status: result.status(),
            input: &result.case.input,
            expected: &result.case.expected,
            metadata: &result.case.metadata,
            output: &result.output,
            conversation: Course::of(&result.traces),
            error: result.error.as_ref().map(|failure| failure.message.as_str()),
            error_frames: result.error.as_ref().map_or(&[], |failure| &failure.frames),
            latency_ms: result.latency_ms,
            input_tokens: usage.input_tokens.filter(|_| usage.uncounted_calls == 0),
            output_tokens: usage.output_tokens.filter(|_| usage.uncounted_calls == 0),
            cost_usd: usage.whole_cost_usd(),
            scores: scores.collect(),
            traces: &result.traces,
            printed: &result.printed,
            columns: &result.columns,
        }
    }
}

fn with_every_key<S: Serializer>(spans: &[Span], to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(spans.iter().map(Span::with_every_key))
}

/// Passes on the results that have one of `statuses`, or all if there are none.
fn write_each(
    store: &Store,
    run: &Run,
    statuses: &[Status],
    mut write: impl FnMut(CaseResult) -> io::Result<()>,
) -> io::Result<()> {
    let is_wanted = |result: &CaseResult| statuses.is_empty() || statuses.contains(&result.status());
    store.write_each(run, |result| if is_wanted(&result) { write(result) } else { Ok(()) })
}

/// Writes one result a line, in case order.
pub fn export_jsonl(store: &Store, run: &Run, statuses: &[Status], out: &mut dyn Write) -> io::Result<()> {
    write_each(store, run, statuses, |result| {
        serde_json::to_writer(&mut *out, &Exported::from(&result))?;
        writeln!(out)
    })
}

/// Writes one result a row, in case order, with a column for each scorer and custom column.
pub fn export_csv(store: &Store, run: &Run, statuses: &[Status], out: &mut dyn Write) -> io::Result<()> {
    const FIXED: [&str; 11] = [
        "case_id",
        "repeat",
        "status",
        "category",
        "input",
        "expected",
        "output",
        "error",
        "latency_ms",
        "cost_usd",
        "metadata",
    ];
    let scorers: Vec<&String> = run.summary.overall.scorers.keys().collect();
    let columns = store.column_titles(run).map_err(io::Error::other)?;
    let mut header: Vec<String> = FIXED.map(Into::into).into();
    for (prefix, title) in
        scorers.iter().map(|name| ("score_", *name)).chain(columns.iter().map(|title| ("column_", title)))
    {
        header.push(if header.contains(title) {
            format!("{prefix}{title}")
        } else {
            cell(&title.as_str().into())
        });
    }
    let mut csv = csv::Writer::from_writer(out);
    csv.write_record(&header)?;
    write_each(store, run, statuses, |result| {
        let it = Exported::from(&result);
        let score_errors = result
            .scores
            .iter()
            .filter_map(|score| Some(format!("{}: {}", score.name, score.error.as_ref()?)));
        let errors: Vec<String> = it.error.map(Into::into).into_iter().chain(score_errors).collect();
        let metadata = if it.metadata.is_empty() { Value::Null } else { it.metadata.clone().into() };
        let lead =
            [it.case_id.into(), it.repeat.into(), it.status.as_str().into(), result.case.category().into()];
        let figures = [errors.join("; ").into(), it.latency_ms.into(), it.cost_usd.into(), metadata];
        let value_of = |name: &&String| {
            result.scores.iter().find(|score| score.name == **name).and_then(|score| score.value)
        };
        let scores: Vec<Value> = scorers.iter().map(|name| value_of(name).into()).collect();
        let custom = columns.iter().map(|title| it.columns.get(title).unwrap_or(&Value::Null));
        let values = lead
            .iter()
            .chain([it.input, it.expected, it.output])
            .chain(&figures)
            .chain(&scores)
            .chain(custom);
        Ok(csv.write_record(values.map(cell))?)
    })?;
    csv.flush()
}

/// A leading apostrophe keeps a spreadsheet from running text as a formula. Numbers need none.
fn cell(value: &Value) -> String {
    let text = if value.is_null() { "".into() } else { value::display(value) };
    let is_formula = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula && !value.is_number() { format!("'{text}") } else { text.into() }
}
