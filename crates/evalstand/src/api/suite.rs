//! [`AnyEval`]: an eval with its types erased, and [`run_all`], which runs several as one command.

use evalstand_core::exit::Exit;
use evalstand_core::gate::Finding;

use crate::report::Report;
use crate::runner::{Declared, Runner};
use crate::session::Session;
use crate::settings::{Override, Settings};

/// An [`Eval`](crate::Eval) of any types, so that several fit in one list.
pub struct AnyEval {
    pub(super) declared: Declared,
    pub(super) overrides: Vec<Override>,
}

/// Runs `evals` under one concurrency limit and one budget, with the settings that any of them set.
pub fn run_all(evals: impl IntoIterator<Item = AnyEval>) -> Report {
    let (declared, overrides): (Vec<_>, Vec<_>) =
        evals.into_iter().map(|eval| (eval.declared, eval.overrides)).unzip();
    let settings = match Settings::load(&overrides.concat()) {
        Ok(settings) => settings,
        Err(message) => return Report::of_finding(Finding { exit_code: Exit::Refused, message }),
    };
    match Session::start(&settings, |_| {}) {
        Ok(session) => {
            Runner::new(settings, session.sink()).run(declared);
            session.finish()
        }
        Err(error) => Report::of_finding(Finding::not_measured(error)),
    }
}
