//! Evals with no task, whose outputs are given: a log's rows, or labelled items.

use std::sync::Arc;

use evalstand_core::Case;

use super::{Declaration, EvalPlan, TaskPlan};
use crate::host::{Host, Jobs, Lane, Ticket};
use crate::scoring::ScorerPlan;

impl EvalPlan {
    /// An eval of built-in `scorers`. Each unit of its run must be given its output.
    pub fn without_task(declaration: Declaration, scorers: Vec<ScorerPlan>, cases: Vec<Arc<Case>>) -> Self {
        Self {
            declaration,
            cases: cases.into(),
            tasks: vec![TaskPlan {
                variant: None,
                lane: Lane::Blocking,
                sources: Default::default(),
                conversation: None,
            }],
            scorers,
            metrics: Vec::new(),
            case_scorers: Default::default(),
            has_columns: false,
            fixture: None,
            repeat: 1,
            gate: Default::default(),
            metadata: Default::default(),
            host: Arc::new(NoCode),
            live: Arc::new(()),
        }
    }
}

struct NoCode;

impl Host for NoCode {
    fn add_worker(&self, _: &Arc<dyn Jobs>, _: Lane) -> Result<(), String> {
        Err("a log takes only built-in scorers".into())
    }

    fn cancel(&self, _: Ticket) {}
}
