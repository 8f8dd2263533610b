//! [`declare`]: evals whose code runs in another process, which speaks the host messages over a pipe.

mod host;
mod process;

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use evalstand_core::event::Problem;
use evalstand_core::host_messages::{EvalDeclaration, ScorerDeclaration};
use evalstand_core::{Case, Failure};

use self::host::PipeHost;
use crate::host::Lane;
use crate::plan::{Cases, Declaration, Declared, EvalPlan, TaskPlan};
use crate::scoring::{ScorerPlan, catalog};

/// Starts `command`, and returns each eval that it declares or could not load. The same command replaces
/// a process that dies, and the process ends with the last of its evals.
pub fn declare(command: Command) -> Vec<Result<Declared, Problem>> {
    let host = Arc::new(PipeHost::new(command));
    let declared = |eval: EvalDeclaration| {
        let declaration = Declaration { name: eval.name.clone(), file: eval.file.clone(), line: eval.line };
        let (host, copy) = (host.clone(), declaration.clone());
        Declared { declaration, load: Box::new(|| plan(host, copy, eval)) }
    };
    host.declarations().into_iter().map(|eval| eval.map(declared)).collect()
}

fn plan(host: Arc<PipeHost>, declaration: Declaration, eval: EvalDeclaration) -> Result<EvalPlan, Failure> {
    let folder = eval.file.parent().unwrap_or(&eval.file);
    let mut scorers: Vec<_> =
        eval.scorers.into_iter().map(|it| scorer(it, folder)).collect::<Result<_, _>>()?;
    if scorers.is_empty() {
        scorers.extend(eval.metrics.first().map(|metric| metric.scorer().into()));
    }
    let cases = host.cases(&eval.name)?.into_iter().enumerate().map(|(position, case)| {
        Ok::<_, String>(if case.id.is_empty() {
            Case { id: Case::numbered_id(position), ..case }
        } else {
            case
        })
    });
    let only = eval.variants.is_empty().then_some(None);
    let task = |variant| TaskPlan {
        variant,
        lane: Lane::Async,
        sources: Default::default(),
        conversation: eval.conversation.clone(),
    };
    Ok(EvalPlan {
        declaration,
        cases: Cases::collect(cases).map_err(Failure::new)?,
        tasks: eval.variants.into_iter().map(Some).chain(only).map(task).collect(),
        scorers,
        metrics: eval.metrics,
        case_scorers: Default::default(),
        has_columns: false,
        fixture: eval.fixture.then_some(Lane::Async),
        repeat: eval.repeat.unwrap_or(1),
        gate: eval.gate,
        metadata: eval.metadata,
        host,
        live: Arc::new(eval.name),
    })
}

fn scorer(scorer: ScorerDeclaration, folder: &Path) -> Result<ScorerPlan, Failure> {
    let plan = match scorer.built_in {
        Some(settings) => {
            catalog::named_in(folder, &scorer.name, settings).map_err(|it| Failure::new(it.to_string()))?
        }
        None => ScorerPlan::hosted(&scorer.name, Lane::Async),
    };
    let plan = scorer.turns.into_iter().try_fold(plan, ScorerPlan::per_turn).map_err(Failure::new)?;
    let plan = if scorer.negates_turns && plan.turns.is_some() { plan.negated() } else { plan };
    Ok(ScorerPlan { required: scorer.required, ..plan })
}
