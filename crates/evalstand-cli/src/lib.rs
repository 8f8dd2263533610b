//! The `evalstand` command, as a library, so that the binary and the Python package share it.

mod commands;
mod interrupt;
mod output;
mod progress;
mod stderr_capture;
pub mod supervisor;
mod terminal;
mod watch;
mod web;

use std::ffi::OsString;
use std::panic;
use std::path::PathBuf;

use clap::Parser;
use evalstand::Exit;
use evalstand::internal::workflows::at_commit::note_start;
use evalstand_project::language::WORKER_ARGUMENT;

use crate::commands::Command;
pub use crate::web::write_html;

/// Results are made on one thread and freed on another, at which the system's allocator is slow.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Test LLM applications as easily as you run unit tests.
#[derive(Parser)]
#[command(name = "evalstand", bin_name = "evalstand", version, after_help = AFTER_HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

const AFTER_HELP: &str = "\
Example:
  evalstand init && evalstand run

Exit codes:
  0 passed, 1 quality fell short, 2 something was not measured,
  3 inconclusive, 4 refused before anything ran, 130 interrupted";

/// Runs the command in `arguments`. `python` runs Python evals; without it, one is looked for.
pub fn main(arguments: Vec<OsString>, python: Option<PathBuf>) -> Exit {
    std::env::current_exe().into_iter().for_each(|program| note_start(vec![program.into()]));
    if arguments.get(1).is_some_and(|it| it == WORKER_ARGUMENT) {
        return supervisor::Worker::serve();
    }
    let command = match Arguments::try_parse_from(arguments) {
        Ok(arguments) => arguments.command,
        Err(error) => {
            let _ = error.print();
            return if error.use_stderr() { Exit::Refused } else { Exit::Passed };
        }
    };
    interrupt::listen();
    report_panics_plainly();
    match panic::catch_unwind(|| command.execute(python)) {
        Ok(Ok(exit)) => exit,
        Ok(Err(error)) => error.report(),
        Err(_) => Exit::NotMeasured,
    }
}

/// Replaces Rust's panic message by one that says whose fault it is.
pub fn report_panics_plainly() {
    panic::set_hook(Box::new(|info| {
        terminal::restore();
        stderr_capture::end();
        let place = info.location().map(ToString::to_string).unwrap_or_default();
        let cause = info.payload_as_str().unwrap_or_default();
        output::say(&format!("evalstand has a bug, at {place}: {cause}. Please report it."));
    }));
}
