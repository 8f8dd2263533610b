//! The traces of an OTLP export as results, read and scored on threads of their own.

use std::collections::HashSet;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, SendError, SyncSender};
use std::thread;

use evalstand_core::transcript::Message;
use evalstand_core::value::Object;
use evalstand_core::wording::count;
use evalstand_core::{Case, CaseResult, Failure, Span, SpanKind};
use evalstand_engine::scoring::{ScorerPlan, Scoring};
use evalstand_otel::{Encoded, Error, Exchange, Export, Reported, Torn, Tree, read_unpacked};
use evalstand_project::shown;

use super::intake::Intake;
use super::lines::Lines;

/// A trace's spans may be anywhere in its file, so all of that is held in memory.
const LARGEST_FILE: u64 = 2 << 30;
/// How many traces a thread reads at a time.
const BATCH: usize = 128;
/// More would only wait for the one that stores.
const MOST_THREADS: usize = 4;
const NO_CONTENT: &str = "have the application record message content, or use only scorers of the trace";
const BEGAN_EARLIER: &str =
    "called a tool in another trace; put one span around the agent, so that its calls share a trace";

/// Whether `file` holds OTLP. A pipe cannot be read twice, and so is never taken to.
pub fn is_export(file: &Path) -> bool {
    let is_protobuf = file.extension().is_some_and(|it| it.eq_ignore_ascii_case("pb"));
    is_protobuf
        || file.is_file() && File::open(file).is_ok_and(|it| evalstand_otel::is_export(BufReader::new(it)))
}

/// Starts reading for `intake`. The threads end with the file, or once the receiver is gone.
pub(super) fn read(file: PathBuf, intake: Arc<Intake>) -> Receiver<Lines> {
    let (sender, receiver) = mpsc::sync_channel(1);
    thread::spawn(move || {
        let mut reader = Reader { file: shown(&file), intake, torn_traces: HashSet::new() };
        let bytes = File::open(&file).map_err(Error::from).and_then(|file| {
            let size = file.metadata()?.len();
            read_unpacked(BufReader::new(file), size, LARGEST_FILE)
        });
        match bytes
            .as_deref()
            .map_err(Error::to_string)
            .and_then(|it| Export::of(it).map_err(|it| it.to_string()))
        {
            Ok(export) => {
                reader.torn_traces.extend(export.torn.iter().flat_map(|line| &line.trace_ids));
                reader.send(&export, &sender)
            }
            Err(cause) => sender.send(Lines::Refused(format!("{}: {cause}", reader.file))),
        }
    });
    receiver
}

struct Reader {
    file: String,
    intake: Arc<Intake>,
    /// Those with a span in a line that could not be read.
    torn_traces: HashSet<u128>,
}

impl Reader {
    fn send(&self, export: &Export, sender: &SyncSender<Lines>) -> Result<(), SendError<Lines>> {
        let (traces, next_batch, left_out) = (export.traces(), AtomicUsize::new(0), AtomicUsize::new(0));
        // Each trace is decoded, scored and freed by one thread, since moving it to another core costs more.
        let read_batches = || {
            loop {
                let first = next_batch.fetch_add(BATCH, Ordering::Relaxed);
                let mut for_judges = Vec::new();
                for position in first..first + BATCH {
                    if position >= traces.len() || self.intake.runner.is_stopped() {
                        return sender.send(Lines::ForJudges(for_judges));
                    }
                    match self.result(&traces[position], position) {
                        Some(result) => for_judges.extend(self.intake.take(result)),
                        None => _ = left_out.fetch_add(1, Ordering::Relaxed),
                    }
                }
                if !for_judges.is_empty() {
                    sender.send(Lines::ForJudges(for_judges))?;
                }
            }
        };
        let count_of_threads = thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
        thread::scope(|threads| (0..count_of_threads).for_each(|_| drop(threads.spawn(read_batches))));
        let left_out = left_out.into_inner();
        if left_out == traces.len() {
            return sender.send(Lines::Refused(format!(
                "{}: it has {}, and none of a model call, a tool or an agent; export those of an application \
                 with GenAI, OpenInference or Langfuse instrumentation",
                self.file,
                count(export.spans.len(), "span")
            )));
        }
        let torn = export.torn.iter().zip(traces.len()..).map(|(Torn { line, cause, .. }, position)| {
            self.unreadable(format!("line {line}"), position, &format!("line {line} is not OTLP ({cause})"))
        });
        sender.send(Lines::Batch(torn.collect()))?;
        if left_out > 0 {
            let traces = count(left_out, "trace");
            sender.send(Lines::Note(format!("Left out {traces} with no model call, tool or agent.")))?;
        }
        sender.send(Lines::End(true))
    }

    /// None for a whole trace of something else, such as a health check.
    fn result(&self, spans: &[&Encoded], position: usize) -> Option<CaseResult> {
        let id = format!("{:032x}", spans[0].trace_id);
        let mut tree = match spans.iter().map(|span| span.decode().map(Reported::from)).collect() {
            Ok(read) => Tree::new(read, None, &[]),
            Err(error) => return Some(self.unreadable(id, position, &error.to_string())),
        };
        tree.lacks_spans |= self.torn_traces.contains(&spans[0].trace_id);
        if !tree.is_of_a_dialect() {
            return None;
        }
        let (Exchange { name, input, output, error, latency_ms }, mark) = (tree.exchange(), tree.mark());
        let service = spans.iter().rev().find_map(|span| span.service());
        let metadata = [("span", Some(&*name)), ("service", service)].into_iter();
        let metadata = Object::from_iter(metadata.filter_map(|(key, it)| Some((key.into(), it?.into()))));
        let traces = tree.into_spans(
            |place| Span::id_of(position, 1, place),
            |call, billing| self.intake.runner.client().price_reported(call, billing),
        );
        let mut traces = Vec::from_iter(traces);
        let mark = mark.or_else(|| {
            begins_midway(&traces).then(|| Span { unseen: false, ..Span::cut_mark(BEGAN_EARLIER) })
        });
        traces.extend(mark.map(|mark| Span { id: Span::id_of(position, 1, traces.len()), ..mark }));
        let case = Arc::new(Case { id, input, metadata, ..Case::default() });
        let mut result =
            CaseResult { position, repeat: 1, case, output, latency_ms, traces, ..CaseResult::default() };
        let failed_call = || {
            Some(format!("its last model call failed: {}", Span::last_call_failure(result.traces.iter())?))
        };
        let error = error.or_else(failed_call).or_else(|| self.lack(&result));
        result.error = error.map(Failure::new);
        Some(result)
    }

    /// What a scorer would read, and the trace has not recorded.
    fn lack(&self, result: &CaseResult) -> Option<String> {
        let scorers = &self.intake.run.eval.scorers;
        let reads_output =
            |it: &ScorerPlan| !matches!(&it.scoring, Scoring::Rule(rule) if !rule.nature().reads_output);
        let lacked = match (&result.output, &result.case.input) {
            (output, _) if output.is_null() && scorers.iter().any(reads_output) => "answer",
            (_, input) if input.is_null() && scorers.iter().any(ScorerPlan::asks_a_model) => "question",
            _ => return None,
        };
        Some(match result.traces.last().filter(|it| it.cut) {
            Some(mark) => format!("not measured: the task {}", mark.name),
            None => format!("not measured: the trace records no {lacked}; {NO_CONTENT}"),
        })
    }

    fn unreadable(&self, id: String, position: usize, cause: &str) -> CaseResult {
        let error = Some(Failure::new(format!("{}: {cause}", self.file)));
        CaseResult {
            position,
            repeat: 1,
            case: Arc::new(Case { id, ..Case::default() }),
            error,
            ..CaseResult::default()
        }
    }
}

/// Whether the first step is a model call that answers a tool's result, as when each call is its own trace.
fn begins_midway(spans: &[Span]) -> bool {
    let steps = spans.iter().filter(|it| matches!(it.kind, SpanKind::Model | SpanKind::Tool));
    let first =
        steps.min_by(|a, b| a.start_ms.total_cmp(&b.start_ms)).filter(|it| it.kind == SpanKind::Model);
    let sent = first.and_then(|it| it.input.as_array().or(it.input["messages"].as_array()));
    sent.and_then(|it| Message::read(it.last()?)).is_some_and(|it| it.role == "tool")
}
