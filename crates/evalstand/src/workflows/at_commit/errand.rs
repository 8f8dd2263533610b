//! [`Errand`]: what the command in a checkout is asked for, and how it does that.

use std::path::PathBuf;
use std::sync::Arc;

use evalstand_core::event::{Event, Problem, RunInfo};
use evalstand_core::{Case, Unit};
use evalstand_engine::execute::make_planned;
use evalstand_engine::plan::{Declared, EvalPlan, RunPlan};
use evalstand_engine::runner::Runner;
use evalstand_project::settings::Settings;
use serde::{Deserialize, Serialize};

/// What the command in a checkout is asked for. It answers with events.
#[derive(Serialize, Deserialize)]
pub struct Errand {
    /// Their root is the checkout's, and they hold the present cases.
    pub settings: Settings,
    /// The eval files to load.
    pub files: Vec<PathBuf>,
    /// What to do with their evals.
    pub wanted: Wanted,
}

/// What to do with the evals of a commit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Wanted {
    /// List their runs.
    List,
    /// Make these outputs of one run, each as a position and a repeat, and score none.
    Outputs(Box<RunInfo>, Vec<(usize, u32)>),
}

/// Does what is `wanted` of `evals`, which the files of a commit have declared.
pub fn perform(runner: &Runner, evals: Vec<Declared>, wanted: &Wanted) {
    let settings = runner.settings();
    for Declared { declaration, load } in evals {
        if matches!(wanted, Wanted::Outputs(run, _) if run.eval != declaration.name) {
            continue;
        }
        let eval = match load() {
            Ok(eval) => Arc::new(unscored(eval, settings)),
            Err(failure) => {
                runner.report(Problem { place: declaration.place(), failure });
                continue;
            }
        };
        for mut run in (0..eval.tasks.len()).map(|task| RunPlan::new(eval.clone(), task, settings)) {
            match wanted {
                Wanted::List => runner.emit(Event::Listed(Box::new(run.info), Vec::new())),
                Wanted::Outputs(wanted, units) if wanted.variant == run.info.variant => {
                    run.select(units.iter().map(|&(position, repeat)| Unit { position, repeat }).collect());
                    (run.info.repeat, run.info.gate) = (wanted.repeat, wanted.gate.clone());
                    make_planned(runner, &[Arc::new(run)]);
                }
                Wanted::Outputs(..) => {}
            }
        }
    }
}

/// The tasks of `eval`, on the present cases.
fn unscored(eval: EvalPlan, settings: &Settings) -> EvalPlan {
    let cases: Vec<Arc<Case>> = settings.at_commit.iter().flat_map(|it| it.cases.clone()).collect();
    EvalPlan {
        cases: cases.into(),
        scorers: Vec::new(),
        metrics: Vec::new(),
        case_scorers: Default::default(),
        has_columns: false,
        ..eval
    }
}
