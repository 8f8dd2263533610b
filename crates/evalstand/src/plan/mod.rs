//! What will run: evals with their cases loaded, and the runs selected from them.

mod cases;
mod eval;
mod lost;
mod names;
mod rules;
mod run;
mod sequential;
mod taskless;

pub use cases::{Cases, CasesBuilder};
pub use eval::{Declaration, EvalPlan, ScorerPlan, Scoring, TaskPlan};
pub(crate) use names::ScoreNames;
pub(crate) use rules::{Placed, Remarks, pin_baselines, prepare_gates};
pub(crate) use run::eval_keywords;
pub use run::{RunPlan, Unit, result_name};
pub(crate) use sequential::Sequential;
