//! Takes keys out of events, which is the one way that text reaches history, reports and screens.

use std::sync::Arc;

use evalstand_core::event::{Event, RunInfo, Stop};
use evalstand_core::shard::Split;
use evalstand_core::value::Value;
use evalstand_core::{Case, CaseResult, Failure};
use evalstand_llm::Redactor;

pub(crate) fn redact(event: &mut Event, keys: &Redactor) {
    match event {
        Event::Result(_, result) | Event::Output(_, result) | Event::Alone(_, result) => {
            redact_result(result, keys)
        }
        Event::Problem(problem) => redact_failure(&mut problem.failure, keys),
        Event::RunStarted(info) | Event::Listed(info, _) => redact_info(info, keys),
        Event::Split(split) => redact_split(split, keys),
        Event::Invoked(launch) => launch.split.iter_mut().for_each(|split| redact_split(split, keys)),
        Event::Note(text)
        | Event::Refused(text)
        | Event::HostDied(text)
        | Event::Stopped(Stop::Halted(text)) => keys.scrub_string(text),
        // Streamed text is redacted before it is cut. The rest hold only names and numbers.
        Event::Streamed(..)
        | Event::Skipped(_)
        | Event::Importing(_)
        | Event::Planned(_)
        | Event::FileUsed(..)
        | Event::Asking
        | Event::Repeating(_)
        | Event::Counted(..)
        | Event::Outside(_)
        | Event::Spent(_)
        | Event::StoppedEarly(..)
        | Event::EndedEarly(..)
        | Event::Stopped(Stop::FirstFailure | Stop::Interrupted)
        | Event::Stalled
        | Event::Finished => {}
    }
}

fn redact_info(info: &mut RunInfo, keys: &Redactor) {
    keys.learn_variables();
    // It is sent before any request could show a key that the code passes itself.
    keys.learn_shaped(&Value::from(info.metadata.clone()).to_string());
    keys.scrub_object(&mut info.metadata);
    info.rubrics.iter_mut().for_each(|rubric| keys.scrub_value(rubric));
}

fn redact_split(split: &mut Split, keys: &Redactor) {
    split.manifest.runs.iter_mut().for_each(|run| redact_info(&mut run.info, keys));
}

fn redact_result(result: &mut CaseResult, keys: &Redactor) {
    keys.scrub_diagnostic(&mut result.printed);
    result.error.iter_mut().for_each(|failure| redact_failure(failure, keys));
    redact_case(&mut result.case, keys);
    keys.scrub_value(&mut result.output);
    keys.scrub_object(&mut result.columns);
    for score in &mut result.scores {
        score.error.iter_mut().for_each(|error| keys.scrub_diagnostic(error));
        if let Some(Value::Array(frames)) = score.metadata.get_mut("frames") {
            for frame in frames {
                if let Value::String(frame) = frame {
                    keys.scrub_diagnostic(frame);
                }
            }
        }
        keys.scrub_object(&mut score.metadata);
        score.judge.iter_mut().for_each(|judge| keys.scrub_string(&mut judge.model));
    }
    for trace in &mut result.traces {
        [&mut trace.name].into_iter().chain(&mut trace.outside_id).for_each(|text| keys.scrub_string(text));
        keys.scrub_object(&mut trace.attributes);
        trace.error.iter_mut().for_each(|error| keys.scrub_diagnostic(error));
        let values = [&mut trace.input, &mut trace.output].into_iter().chain(&mut trace.call.tool_calls);
        values.for_each(|value| keys.scrub_value(value));
    }
}

/// The plan shares the case, so it is copied only if it must change.
fn redact_case(case: &mut Arc<Case>, keys: &Redactor) {
    if [&case.input, &case.expected]
        .into_iter()
        .chain(case.metadata.values())
        .chain(&case.scorers)
        .any(|it| keys.finds_in_value(it))
    {
        let Case { input, expected, metadata, scorers, .. } = Arc::make_mut(case);
        [input, expected]
            .into_iter()
            .chain(metadata.values_mut())
            .chain(scorers)
            .for_each(|value| keys.scrub_value(value));
    }
}

fn redact_failure(failure: &mut Failure, keys: &Redactor) {
    [&mut failure.message]
        .into_iter()
        .chain(&mut failure.frames)
        .for_each(|text| keys.scrub_diagnostic(text));
}
