//! [`Lines`]: the rows of a log as results with no scores yet, read ahead on a thread of their own.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use evalstand_core::value::Value;
use evalstand_core::{Case, CaseResult, Failure, Span};
use evalstand_dataset::{Interface, Log};
use xxhash_rust::xxh3::xxh3_64;

use super::needs;

/// A log is refused if none of this many rows at its start can be read.
const PROBED: usize = 100;
const BATCHES_AHEAD: usize = 4;

/// What the reading thread sends.
pub(super) enum Lines {
    Batch(Vec<CaseResult>),
    /// Those that the [`super::Intake`] has left for the judges.
    ForJudges(Vec<CaseResult>),
    /// Something that the user should know.
    Note(String),
    /// The last message: whether the whole log was read.
    End(bool),
    /// The only message, if the file is no log.
    Refused(String),
}

/// Starts reading. The thread ends with the log, or once the receiver is gone.
pub(super) fn read(mut log: Log, batch_size: usize) -> Receiver<Lines> {
    let (sender, receiver) = mpsc::sync_channel(BATCHES_AHEAD);
    thread::spawn(move || {
        let (mut batch, mut is_log) = (Vec::new(), false);
        let mut ids = Ids::default();
        for position in 0.. {
            let Some(row) = log.next() else { break };
            is_log |= row.is_ok();
            let (mut case, output) = match row {
                Ok((case, output)) => (case, Ok(output)),
                Err(error) => {
                    let id = log.take_faulty_id().unwrap_or_else(|| Case::numbered_id(position));
                    let failure = Failure::new(error.shown_in(Interface::CommandLine).to_string());
                    (Case { id, ..Case::default() }, Err(failure))
                }
            };
            if let Some(note) = ids.make_unique(&mut case.id, position) {
                sender.send(Lines::Note(note))?;
            }
            let mut traces = log.take_spans();
            traces.iter_mut().enumerate().for_each(|(at, span)| span.id = Span::id_of(position, 1, at));
            if let Some(reply) = traces.first_mut() {
                reply.call.offered_tools = evalstand_core::tool_names::offered(&case.metadata);
            }
            batch.push(CaseResult { traces, ..result(position, case, output) });
            if is_log && batch.len() >= batch_size {
                sender.send(Lines::Batch(std::mem::take(&mut batch)))?;
            } else if !is_log && position >= PROBED {
                break;
            }
        }
        if !is_log {
            let first = batch.into_iter().find_map(|result| result.error);
            return sender
                .send(Lines::Refused(first.map_or("the log has no rows to score".into(), |it| it.message)));
        }
        sender.send(Lines::Batch(batch))?;
        sender.send(Lines::End(!log.stopped_early()))
    });
    receiver
}

/// Comparisons and labels find a result by its id, so no two may share one.
#[derive(Default)]
struct Ids {
    /// By a hash of each id that the log itself gave.
    uses: HashMap<u64, u32>,
    has_told: bool,
}

impl Ids {
    /// Numbers an id that was used before. Gives a note the first time.
    fn make_unique(&mut self, id: &mut String, position: usize) -> Option<String> {
        if *id == Case::numbered_id(position) {
            return None;
        }
        let uses = *self.uses.entry(xxh3_64(id.as_bytes())).and_modify(|uses| *uses += 1).or_insert(1);
        if uses == 1 {
            return None;
        }
        let (shared, has_told) = (id.clone(), std::mem::replace(&mut self.has_told, true));
        *id = format!("{shared}#{uses}");
        self.make_unique(id, position);
        (!has_told).then(|| {
            format!(
                "Rows share an id, such as `{shared}`. Each later one is stored with a number, as in `{id}`."
            )
        })
    }
}

fn result(position: usize, case: Case, output: Result<Value, Failure>) -> CaseResult {
    let latency_ms = needs::amount(&case, "latency_ms");
    let (output, error) = output.map_or_else(|failure| (Value::Null, Some(failure)), |output| (output, None));
    CaseResult {
        converted: false,
        position,
        repeat: 1,
        case: Arc::new(case),
        output,
        error,
        latency_ms,
        ..CaseResult::default()
    }
}
