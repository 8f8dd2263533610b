//! A result's trajectory in words.

use evalstand_core::trace::{Step, Trace};
use evalstand_core::{CaseResult, SpanKind};

use super::field::Field;
use super::screen::{Tone, clip};
use super::turns::Said;

/// How much of an input or an output one line shows. The trace tree has the rest.
const SHOWN_CHARS: usize = 80;
/// How many steps a summary shows, and how many more that failed.
const BRIEF_STEPS: usize = 8;
const BRIEF_FAILURES: usize = 2;

/// The steps of a task that used a tool, unless its output is a conversation that shows them.
pub fn steps(result: &CaseResult) -> Vec<Step> {
    let is_told = || Said::all(&result.output).is_some_and(|all| all.iter().any(|it| it.kind == "tool_call"));
    if result.traces.iter().all(|span| span.kind != SpanKind::Tool) || is_told() {
        return Vec::new();
    }
    let mut steps = Trace::of(result).known_steps();
    // The tools that a reply asked for carry its number.
    let asking = Vec::from_iter(steps.iter().filter(|it| it.kind == SpanKind::Tool).map(|it| it.number));
    steps.retain(|it| {
        it.kind != SpanKind::Model || it.output.is_some() || asking.binary_search(&it.number).is_err()
    });
    steps
}

/// A field for each step, labelled with its number where that changes.
pub(super) fn step_fields(result: &CaseResult) -> Vec<Field> {
    let brief =
        |text: &str| clip(&Vec::from_iter(text.split_whitespace().take(SHOWN_CHARS)).join(" "), SHOWN_CHARS);
    let mut last = None;
    let field = |step: Step| {
        let number = step.number.filter(|number| last.replace(*number) != Some(*number));
        let call = format!("{}({})", brief(&step.name), brief(step.input.as_deref().unwrap_or_default()));
        let output = step.output.as_deref().map(|it| if it.is_empty() { "\"\"".into() } else { brief(it) });
        let (tone, text) = match (step.kind, step.error, output) {
            (_, Some(error), _) => (Tone::Warning, format!("{call} failed: {}", brief(&error))),
            (SpanKind::Model, _, words) => {
                (Tone::Dim, format!("says {}", words.as_deref().unwrap_or("nothing")))
            }
            (.., Some(output)) => (Tone::Plain, format!("{call} → {output}")),
            (.., None) => (Tone::Plain, call),
        };
        Field::new(number.map(|it| it.to_string()).unwrap_or_default(), text).toned(tone)
    };
    steps(result).into_iter().map(field).collect()
}

/// The same, labelled to stand among a result's other fields. A summary keeps both ends, and what failed.
pub(super) fn listed(result: &CaseResult) -> Vec<Field> {
    let mut fields = step_fields(result);
    let middle = BRIEF_STEPS / 2..fields.len().saturating_sub(BRIEF_STEPS / 2);
    let mut failures = 0;
    for (at, field) in fields.iter_mut().enumerate() {
        failures += usize::from(field.tone == Tone::Warning);
        field.is_minor = middle.contains(&at) && (field.tone != Tone::Warning || failures > BRIEF_FAILURES);
        field.label.insert_str(0, if field.label.is_empty() { "" } else { "step " });
    }
    fields
}
