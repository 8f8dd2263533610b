//! One result or one flip in words: its fields, its trace tree, and the diff of its outputs.

use std::collections::HashMap;
use std::io;
use std::time::Duration;

use evalstand_core::conversation::{Course, Ending};
use evalstand_core::image;
use evalstand_core::value::{self, Value};
use evalstand_core::{CaseResult, Failure, Role, Score, Span, SpanKind};
use evalstand_history::compared::FlipOutputs;
use similar::{ChangeTag, TextDiff};

pub(super) use super::field::{Field, without_minor};
use super::figures::{count, decimal, dollars, duration, or_unknown, out_of};
use super::screen::{Screen, Tone, clip};
use super::steps;
use super::turns::{self, Said, turns};

/// How many lines of one field a summary shows.
const BRIEF_LINES: usize = 6;
/// A summary shows this many turns of a conversation in full.
const BRIEF_TURNS: u32 = 4;
const LONGEST_LABEL: usize = 24;

impl From<&Said> for Field {
    fn from(said: &Said) -> Self {
        let text =
            if said.text.trim().is_empty() { shown(&said.text.as_str().into()) } else { said.text.clone() };
        Self::new(said.label(), text).toned(if said.kind == "text" { Tone::Plain } else { Tone::Dim })
    }
}

/// The output of `result` turn by turn, if it is a conversation, and how that ended.
pub(super) fn conversation_fields(result: &CaseResult) -> Option<Vec<Field>> {
    let all = Said::all(&result.output)?;
    let last = all.last()?.turn;
    let is_named = |turn: u32| result.scores.iter().any(|it| it.metadata.get("turn") == Some(&turn.into()));
    let field = |said: &Said| {
        let is_minor = last > BRIEF_TURNS && ![1, last].contains(&said.turn) && !is_named(said.turn);
        Field { is_minor, ..said.into() }
    };
    let ending = ending(result).map(|text| Field::new("ended", text).toned(Tone::Dim));
    Some(all.iter().map(field).chain(ending).collect())
}

/// How the conversation ended, if evalstand held it.
pub fn ending(result: &CaseResult) -> Option<String> {
    let course = Course::of(&result.traces)?;
    let (cause, turns) = (course.ended?, count(course.turns, "turn"));
    let mut text = match cause {
        Ending::Script => format!("with the script, after {turns}"),
        Ending::User => format!("by the user, after {turns}"),
        Ending::MaxTurns => format!("at max_turns, after {turns}"),
    };
    if let Some(took) = course.simulator_ms {
        let cost = course.simulator_cost_usd.map_or("unpriced".into(), dollars);
        text += &format!(" · simulated user {}, {cost}", duration(took));
    }
    Some(text)
}

/// An output in one cell of a table.
pub(super) fn gist(output: &Value) -> String {
    turns::last_reply(output).unwrap_or_else(|| shown(output))
}

/// Why `result` ended as it did, as plain text.
pub fn explain(result: &CaseResult) -> String {
    Screen::capture(false, 4 * Screen::DEFAULT_WIDTH, |screen| {
        draw_fields(screen, &result_fields(result), 0, false)
    })
}

/// Text is quoted where its kind or its edges could not be seen otherwise: `"5"` beside `5`.
pub(super) fn shown(value: &Value) -> String {
    let could_mislead = |text: &str| {
        text.is_empty()
            || text.trim() != text
            || (text.len() < 64 && serde_json::from_str::<Value>(text).is_ok())
    };
    match value {
        Value::String(text) if could_mislead(text) && !text.trim().contains('\n') => value.to_string(),
        _ => image::named(&value::display(value)).into(),
    }
}

/// A value with room to read it: a list, an object or a conversation has a line for each item.
pub fn laid_out(value: &Value) -> String {
    match value {
        Value::Object(_) | Value::Array(_) if value::as_opaque(value).is_none() => {
            turns::as_text(value).unwrap_or_else(|| image::named(&format!("{value:#}")).into())
        }
        _ => shown(value),
    }
}

pub(super) fn failure_text(failure: &Failure) -> String {
    [&failure.message].into_iter().chain(&failure.frames).map(String::as_str).collect::<Vec<_>>().join("\n")
}

pub(super) fn score_text(score: &Score) -> String {
    let noted = |key: &str| score.metadata.get(key).filter(|_| score.value.is_some());
    let mut text = score_label(score);
    if score.is_skipped() {
        return text;
    }
    let verdict = score.passed.filter(|_| score.value.is_some()).map(verdict_word);
    text.extend(verdict.filter(|word| *word != text).map(|word| format!(" {word}")));
    text.extend(noted("choice").and_then(Value::as_str).map(|choice| format!(" ({choice})")));
    match noted("votes").and_then(Value::as_array) {
        Some(votes) => {
            let shown = |vote: &Value| vote.as_f64().map(|it| ((it * 100.0).round() / 100.0).to_string());
            format!("{text} (votes {})", votes.iter().filter_map(shown).collect::<Vec<_>>().join(", "))
        }
        None => text,
    }
}

/// A score in a word or a figure: "pass", "4/5" or "0.667".
pub fn score_label(score: &Score) -> String {
    let rating = score.rating().map(|it| it.points).zip(score.scale());
    // A rating of 0 or 1 says no more than its verdict.
    let rating = rating.filter(|(_, scale)| *scale != [0.0, 1.0]);
    match (score.value, rating, score.passed) {
        _ if score.not_applicable => "n/a".into(),
        (None, ..) => "error".into(),
        _ if score.is_skipped() => "skipped".into(),
        (_, Some((rating, scale)), _) => format!("{}{}", (rating * 100.0).round() / 100.0, out_of(scale)),
        (Some(value), _, Some(passed)) if value == f64::from(passed) => verdict_word(passed).into(),
        (Some(value), ..) => decimal(value),
    }
}

fn verdict_word(passed: bool) -> &'static str {
    if passed { "pass" } else { "fail" }
}

pub(super) fn score_tone(score: &Score) -> Tone {
    match (score.value, score.passed) {
        _ if score.not_applicable => Tone::Dim,
        (None, _) => Tone::Warning,
        (_, Some(false)) => Tone::Bad,
        _ => Tone::Plain,
    }
}

pub(super) fn result_fields(result: &CaseResult) -> Vec<Field> {
    let mut fields = outcome_fields(result, &result.case.expected);
    fields.insert(0, input_field(&result.case.input));
    fields
}

/// What became of a case, with what was `expected` unless that is null.
pub(super) fn outcome_fields(result: &CaseResult, expected: &Value) -> Vec<Field> {
    let plain =
        || Vec::from_iter(result.error.is_none().then(|| Field::new("output", shown(&result.output))));
    let mut fields: Vec<Field> = match conversation_fields(result) {
        Some(turns) => turns.into_iter().chain(steps::listed(result)).collect(),
        None => steps::listed(result).into_iter().chain(plain()).collect(),
    };
    fields.extend(result.error.iter().map(|it| Field::new("error", failure_text(it)).toned(Tone::Warning)));
    if !expected.is_null() {
        fields.push(Field::new("expected", shown(expected)));
    }
    fields.extend(result.scores.iter().map(score_field));
    fields.extend(result.columns.iter().map(|(title, value)| Field::new(title, value::display(value))));
    if !result.printed.is_empty() {
        fields.push(Field::new("printed", result.printed.trim_end()).toned(Tone::Dim));
    }
    fields
}

pub(super) fn input_field(input: &Value) -> Field {
    Field::new("input", turns::as_text(input).unwrap_or_else(|| shown(input)))
}

/// A score with its reasoning, or its error.
pub(super) fn score_field(score: &Score) -> Field {
    let frames = score.metadata.get("frames").and_then(Value::as_array).into_iter().flatten();
    let reason =
        score.error.as_deref().or(score.reason()).map(|reason| format!(": {reason}")).unwrap_or_default();
    let text = frames.fold(score_text(score) + &reason, |text, frame| text + "\n" + &value::display(frame));
    Field::new(&score.name, text).toned(score_tone(score))
}

/// The input of a flip, and the lines of its output that changed.
pub(super) fn flip_fields(flip: &FlipOutputs) -> Vec<Field> {
    let mut fields: Vec<Field> = flip.input.iter().map(input_field).collect();
    let [before, after] = [&flip.before, &flip.after].map(|output| Said::all(output.as_ref()?));
    if let Some(changes) = before.zip(after).map(|(a, b)| changed_turns(&a, &b)).filter(|it| !it.is_empty()) {
        return [fields, changes].concat();
    }
    let text = |output: &Value| laid_out(output) + "\n";
    match (&flip.before, &flip.after) {
        (Some(before), Some(after)) if before != after => {
            let (before, after) = (text(before), text(after));
            let diff = TextDiff::configure().timeout(Duration::from_millis(50)).diff_lines(&before, &after);
            let lines = |tag| {
                diff.iter_all_changes().filter(|it| it.tag() == tag).map(|it| it.value()).collect::<String>()
            };
            let [removed, added] =
                without_long_common_start([lines(ChangeTag::Delete), lines(ChangeTag::Insert)]);
            fields.extend((!removed.is_empty()).then(|| Field::new("- before", removed).toned(Tone::Bad)));
            fields.extend((!added.is_empty()).then(|| Field::new("+ after", added).toned(Tone::Good)));
        }
        (before, Some(after)) => fields.push(Field::new(
            if before.is_some() { "same output" } else { "output" },
            turns::as_text(after).unwrap_or_else(|| shown(after)),
        )),
        (_, None) => {}
    }
    fields
}

/// Each turn in which two conversations differ, with what only one of them has marked.
fn changed_turns(before: &[Said], after: &[Said]) -> Vec<Field> {
    let [before, after] = [before, after].map(|all| Vec::from_iter(all.chunk_by(|a, b| a.turn == b.turn)));
    let turns = (0..before.len().max(after.len()))
        .map(|at| [&before, &after].map(|it| it.get(at).copied().unwrap_or_default()));
    let changed = Vec::from_iter(turns.filter(|[before, after]| before != after));
    let mut fields = Vec::new();
    for (at, [before, after]) in changed.iter().enumerate() {
        let is_minor = changed.len() > BRIEF_TURNS as usize && (2..changed.len() - 2).contains(&at);
        let same = before.iter().zip(*after).take_while(|(a, b)| a == b).count();
        let parts = [
            (&before[..same], ' ', Tone::Plain),
            (&before[same..], '-', Tone::Bad),
            (&after[same..], '+', Tone::Good),
        ];
        for (all, sign, tone) in parts {
            let field = |said: &Said| Field {
                label: format!("{sign} {}", said.label()),
                tone,
                is_minor,
                ..said.into()
            };
            fields.extend(all.iter().map(field));
        }
    }
    fields
}

/// Otherwise two long lines would be cut to the part in which they are the same.
fn without_long_common_start(texts: [String; 2]) -> [String; 2] {
    const CONTEXT: usize = 30;
    let common = texts[0].bytes().zip(texts[1].bytes()).take_while(|(a, b)| a == b).count();
    if common <= 2 * CONTEXT {
        return texts;
    }
    texts.map(|text| format!("…{}", &text[text.floor_char_boundary(common - CONTEXT)..]))
}

/// Draws labels and texts in two columns. Unless `full`, a long text keeps its start and its end.
pub(super) fn draw_fields(
    screen: &mut Screen,
    fields: &[Field],
    indent: usize,
    full: bool,
) -> io::Result<()> {
    let fields = if full { fields } else { &without_minor(fields) };
    let labels: Vec<String> = fields.iter().map(|field| clip(&field.label, LONGEST_LABEL)).collect();
    let label_width = labels.iter().map(|label| console::measure_text_width(label)).max().unwrap_or(0) + 2;
    let room = screen.width.saturating_sub(indent + label_width).max(20);
    for (field, label) in fields.iter().zip(&labels) {
        let lines =
            if full { field.text.lines().map(Into::into).collect() } else { brief(&field.text, room) };
        let mut label = label.as_str();
        for line in lines.iter().map(String::as_str).chain(lines.is_empty().then_some("")) {
            let lead =
                " ".repeat(indent) + &console::pad_str(label, label_width, console::Alignment::Left, None);
            screen.line(&[(Tone::Dim, &lead), (field.tone, &line.replace('\t', "    "))])?;
            label = "";
        }
    }
    Ok(())
}

/// The first and the last lines of `text`, wrapped. An answer, like an error's own frame, is often last.
fn brief(text: &str, room: usize) -> Vec<String> {
    let reach = 4 * room * BRIEF_LINES;
    let wrap =
        |part: &str| textwrap::wrap(part.trim_end(), room).into_iter().map(String::from).collect::<Vec<_>>();
    let mut lines = wrap(&text[..text.floor_char_boundary(reach)]);
    if lines.len() > BRIEF_LINES + 1 || text.len() > reach {
        let last = wrap(&text[text.floor_char_boundary(text.len().saturating_sub(reach))..]);
        lines.truncate(BRIEF_LINES / 2);
        lines.push("…".into());
        lines.extend_from_slice(&last[last.len().saturating_sub(BRIEF_LINES / 2)..]);
    }
    lines
}

/// Each trace after its parent, with what is drawn before its name and before the lines under it.
pub(super) fn tree(traces: &[Span], indent: usize) -> Vec<(&Span, String, String)> {
    let mut children = HashMap::<&str, Vec<&Span>>::new();
    traces
        .iter()
        .for_each(|trace| children.entry(trace.parent_id.as_deref().unwrap_or("")).or_default().push(trace));
    let below = |parent: &str, lead: &str| -> Vec<(&Span, String, bool)> {
        let siblings = children.get(parent).into_iter().flatten().rev();
        siblings.enumerate().map(|(from_end, trace)| (*trace, lead.to_string(), from_end == 0)).collect()
    };
    let (mut pending, mut nodes) = (below("", &" ".repeat(indent)), Vec::new());
    while let Some((trace, lead, is_last)) = pending.pop() {
        let branch = format!("{lead}{}", if is_last { "└─ " } else { "├─ " });
        let lead = format!("{lead}{}", if is_last { "   " } else { "│  " });
        pending.extend(below(&trace.id, &lead));
        nodes.push((trace, branch, lead));
    }
    nodes
}

/// Draws each trace under its parent and, if `full`, what went in and came out.
pub(super) fn draw_traces(screen: &mut Screen, traces: &[Span], indent: usize, full: bool) -> io::Result<()> {
    for (trace, branch, lead) in tree(traces, indent) {
        let error = trace
            .error
            .as_ref()
            .map(|error| format!("  {}", clip(error, if full { usize::MAX } else { 80 })));
        let parts = [(Tone::Dim, &*branch), (Tone::Plain, &trace.name), (Tone::Dim, &trace_facts(trace))];
        screen.line(&[&parts[..], &[(Tone::Warning, &error.unwrap_or_default())]].concat())?;
        if full {
            let fields = span_fields(trace, |value| value::display(value).into());
            draw_fields(screen, &fields, lead.chars().count() + 2, true)?;
        }
    }
    Ok(())
}

/// What went into and came out of `span`; a conversation is given turn by turn.
pub(super) fn span_fields(span: &Span, show: fn(&Value) -> String) -> Vec<Field> {
    let turns = turns(&span.input, show);
    let input = turns.is_none().then_some(("in", &span.input));
    let output = (if span.call.model.is_some() { "reply" } else { "out" }, &span.output);
    let calls = span.call.tool_calls.iter().map(|call| ("tool call", call));
    let attributes = span.attributes.iter().map(|(key, value)| (key.as_str(), value));
    let known = input.into_iter().chain([output]).chain(calls).chain(attributes).filter(|it| !it.1.is_null());
    let turns = turns.into_iter().flatten().map(|(label, text)| Field::new(label, text));
    turns.chain(known.map(|(label, value)| Field::new(label, show(value)))).collect()
}

pub(super) fn trace_facts(trace: &Span) -> String {
    let call = &trace.call;
    let kind =
        (![SpanKind::Model, SpanKind::Span].contains(&trace.kind)).then(|| serde_json::json!(trace.kind));
    let mut facts: Vec<String> = kind.iter().map(shown).chain(call.model.clone()).collect();
    // A step that is known only from messages has an outcome and no times.
    let is_open = trace.output.is_null() && trace.error.is_none() && trace.tool_number.is_none();
    facts.extend(trace.duration_ms.map(duration).or_else(|| is_open.then(|| "never ended".into())));
    facts.extend(call.first_token_ms.map(|ms| format!("first token {}", duration(ms))));
    if call.model.is_some() && trace.error.is_none() {
        let [sent, received] =
            [call.input_tokens, call.output_tokens].map(|n| or_unknown(n, |n| n.to_string()));
        facts.extend([
            format!("{sent} → {received} tokens"),
            call.cost_usd.map_or("unpriced".into(), dollars),
        ]);
    }
    facts.extend(
        call.tool_calls.iter().filter_map(|tool| Some(format!("calls {}", tool.get("name")?.as_str()?))),
    );
    facts.extend(call.cached.then(|| "cached".into()));
    facts.extend((trace.role == Role::Scorer).then(|| "scoring".into()));
    facts.extend(trace.reused.then(|| "from an earlier run".into()));
    if facts.is_empty() { String::new() } else { format!("  {}", facts.join(" · ")) }
}
