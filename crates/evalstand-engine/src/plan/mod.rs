//! What will run: evals with their cases loaded, and the runs selected from them.

mod case_scorers;
mod cases;
mod elsewhere;
mod eval;
mod picked;
mod remainder;
mod run;
mod sequential;
mod taskless;
mod varied;

pub use case_scorers::CaseScorers;
pub use cases::{Cases, CasesBuilder};
pub use elsewhere::Elsewhere;
pub use eval::{Declaration, Declared, EvalPlan, Sources, TaskPlan};
pub use picked::check_picks;
pub use run::{RunPlan, eval_keywords};
pub use sequential::Sequential;
