//! `evalstand at-commit`, which `--baseline git:REF` starts in a temporary checkout.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use evalstand::Exit;
use evalstand::internal::workflows::at_commit::Errand;
use evalstand_core::event::{Event, Sink};
use evalstand_core::value;

use crate::output::Result;
use crate::supervisor::Work;

/// Reads an errand from standard input, and prints its events, one a line.
pub fn execute(python: Option<PathBuf>) -> Result {
    let text = io::read_to_string(io::stdin()).map_err(|error| error.to_string())?;
    let Errand { settings, files, wanted } =
        value::from_own_json(&text).map_err(|error| error.to_string())?;
    let mut work = Work::find(&files, settings, python)?;
    work.serve(wanted);
    work.perform(Arc::new(Printed));
    // The user's exit handlers run first, since the last event has this process killed.
    drop(work);
    Printed.send(Event::Finished);
    Ok(Exit::Passed)
}

struct Printed;

impl Sink for Printed {
    fn send(&self, event: Event) -> bool {
        serde_json::to_string(&event).is_ok_and(|line| writeln!(io::stdout().lock(), "{line}").is_ok())
    }
}
