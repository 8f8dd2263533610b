//! [`Lines`]: the rows of a log as results with no scores yet, read ahead on a thread of their own.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use evalstand_core::value::Value;
use evalstand_core::{Case, CaseResult, Failure};
use evalstand_dataset::{Interface, Log};

/// A log is refused if none of this many rows at its start can be read.
const PROBED: usize = 100;
const BATCHES_AHEAD: usize = 4;

/// What the reading thread sends.
pub(super) enum Lines {
    Batch(Vec<CaseResult>),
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
        for (position, row) in log.by_ref().enumerate() {
            is_log |= row.is_ok();
            batch.push(result(position, row));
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

fn result(position: usize, row: evalstand_dataset::Result<(Case, Value)>) -> CaseResult {
    let (case, output, error) = match row {
        Ok((case, output)) => (case, output, None),
        Err(error) => {
            let failure = Failure::new(error.shown_in(Interface::CommandLine).to_string());
            (Case { id: Case::numbered_id(position), ..Case::default() }, Value::Null, Some(failure))
        }
    };
    let latency_ms =
        case.metadata.get("latency_ms").and_then(|it| it.as_f64().or_else(|| it.as_str()?.parse().ok()));
    CaseResult {
        converted: false,
        position,
        repeat: 1,
        case: Arc::new(case),
        output,
        error,
        latency_ms: latency_ms.filter(|ms| (0.0..f64::INFINITY).contains(ms)),
        ..CaseResult::default()
    }
}
