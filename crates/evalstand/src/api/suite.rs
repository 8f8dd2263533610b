//! [`AnyEval`]: an eval with its types erased, and [`run_all`], which runs several as one command.

use evalstand_core::exit::Exit;
use evalstand_core::gate::Finding;
use evalstand_engine::plan::Declared;
use evalstand_engine::runner::Runner;
use evalstand_history::causes::find_picks;
use evalstand_history::session::Session;
use evalstand_project::settings::{Override, Settings};

use crate::report::Report;
use crate::workflows;

/// An [`Eval`](crate::Eval) of any types, so that several fit in one list.
pub struct AnyEval {
    pub(super) declared: Declared,
    pub(super) overrides: Vec<Override>,
}

/// Runs `evals` under one concurrency limit and one budget, with the settings that any of them set.
pub fn run_all(evals: impl IntoIterator<Item = AnyEval>) -> Report {
    let (declared, overrides): (Vec<_>, Vec<_>) =
        evals.into_iter().map(|eval| (eval.declared, eval.overrides)).unzip();
    let loaded = Settings::load(&overrides.concat()).and_then(|mut it| find_picks(&mut it).map(|()| it));
    let settings = match loaded {
        Ok(settings) => settings,
        Err(message) => return Report::of_finding(Finding { exit_code: Exit::Refused, message }),
    };
    match Session::start(&settings, |_| {}) {
        Ok(session) => {
            workflows::run(&Runner::new(settings.clone(), session.sink()), declared);
            workflows::conclude(session, &settings)
        }
        Err(error) => Report::of_finding(Finding::not_measured(error)),
    }
}
