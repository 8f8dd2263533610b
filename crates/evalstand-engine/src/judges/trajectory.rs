//! How a task's steps are shown to a judge.

use evalstand_core::SpanKind;
use evalstand_core::scorers::Sample;
use evalstand_core::trace::Step;
use evalstand_core::value::{Object, Value};

/// How many bytes of steps a judge is shown.
const LIMIT: usize = 60_000;
/// The fewest characters that a text keeps at each of its ends.
const LEAST_KEPT: usize = 100;
/// The first line of a trace that was too long.
pub(super) const SHORTENED: &str = "[This trace is shortened. Each place is marked with `left out`.]";
/// Tells a judge what the section holds.
pub(super) const INSTRUCTION: &str = " The trace lists what the application did on its way to the output, \
    in order: its model's words, its tool calls with their results, and its retrievals. Judge the output \
    together with those steps.";

/// A step a line. As JSON, no tool's result can pass for another step.
///
/// Past the limit, the longest texts lose their middles. If that is not enough, the middle steps go.
pub(super) fn lines(sample: &Sample) -> Result<String, String> {
    let mut steps = sample.trace().observed()?.steps()?;
    steps.retain(|step| step.kind != SpanKind::Model || step.output.is_some());
    let size = |lines: &[String]| lines.iter().map(|line| line.len() + 1).sum::<usize>();
    let keeping = |kept: usize| Vec::from_iter(steps.iter().map(|step| line(step, kept)));
    let (mut lines, mut kept) = (keeping(usize::MAX), LIMIT / 2);
    if size(&lines) <= LIMIT {
        return Ok(lines.join("\n"));
    }
    while size(&lines) > LIMIT && kept > LEAST_KEPT {
        kept = (kept / 2).max(LEAST_KEPT);
        lines = keeping(kept);
    }
    if size(&lines) > LIMIT {
        let fitting = |lines: &mut dyn Iterator<Item = &String>| {
            let mut room = Some(LIMIT / 2);
            let fits = |line: &&String| {
                room = room.and_then(|room| room.checked_sub(line.len() + 1));
                room.is_some()
            };
            lines.take_while(fits).count()
        };
        let middle = fitting(&mut lines.iter())..lines.len() - fitting(&mut lines.iter().rev());
        let mark = format!("[{} lines left out]", middle.len());
        lines.splice(middle, [mark]);
    }
    Ok(format!("{SHORTENED}\n{}", lines.join("\n")))
}

fn line(step: &Step, kept: usize) -> String {
    let keys = match step.kind {
        SpanKind::Model => ["", "", "model_said"],
        SpanKind::Retrieval => ["retrieval", "query", "passages"],
        _ => ["tool", "arguments", "result"],
    };
    let output = step.output.as_ref().filter(|it| step.error.as_ref() != Some(it));
    let texts = keys.into_iter().zip([Some(&step.name), step.input.as_ref(), output]);
    let texts = texts.chain([("error", step.error.as_ref())]).filter(|(key, _)| !key.is_empty());
    let mut line = Object::from_iter(step.number.map(|number| ("step".into(), number.into())));
    line.extend(texts.filter_map(|(key, text)| Some((key.into(), ends_of(text?, kept).into()))));
    Value::from(line).to_string()
}

fn ends_of(text: &str, kept: usize) -> String {
    let starts = || text.char_indices().map(|(at, _)| at);
    match starts().nth(kept).zip(starts().nth_back(kept - 1)) {
        Some((end, start)) if end < start => {
            let count = text[end..start].chars().count();
            format!("{}[{count} characters left out]{}", &text[..end], &text[start..])
        }
        _ => text.into(),
    }
}
