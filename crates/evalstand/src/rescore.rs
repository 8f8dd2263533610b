//! Applies an eval's present scorers to the outputs of a stored run, as a new run.

use std::collections::HashMap;
use std::sync::Arc;

use evalstand_core::event::Event;
use evalstand_core::gate::Gate;
use evalstand_core::{Case, CaseResult, Failure, Trace};
use evalstand_llm::Redactor;

use crate::baseline::Reference;
use crate::plan::{RunPlan, Unit};
use crate::report::count;
use crate::runner::{Declared, Runner};
use crate::store::{Run, Store, Which};

impl Runner {
    /// Scores the outputs of the stored run `id` with its eval, which is among `evals`. No task is called.
    pub fn rescore(&self, evals: Vec<Declared>, id: &str) {
        match self.plan_rescore(evals, id).and_then(|runs| self.prepare(runs, &Default::default())) {
            Ok((runs, _)) => self.make_planned(&runs),
            Err(reason) => self.emit(Event::Refused(reason)),
        }
    }

    fn plan_rescore(&self, mut evals: Vec<Declared>, id: &str) -> Result<Vec<RunPlan>, String> {
        let store = Store::read(&self.settings().db)?;
        let stored = store.find(id)?;
        let title = stored.info.title();
        let gone = || format!("`{title}` is not declared there any more; name the file that declares it now");
        evals.retain(|eval| eval.declaration.name == stored.info.eval);
        if evals.is_empty() && !self.had_problem() {
            return Err(gone());
        }
        match self.select(evals)?.into_iter().find(|run| run.info.variant == stored.info.variant) {
            Some(run) => Ok(vec![self.give_outputs(run, &stored, &store)?]),
            None if self.had_problem() || self.is_stopped() => Ok(Vec::new()),
            None => Err(gone()),
        }
    }

    /// Cases are matched by id, so a corrected expected value counts.
    fn give_outputs(&self, mut run: RunPlan, stored: &Run, store: &Store) -> Result<RunPlan, String> {
        let eval = run.eval.clone();
        let key = |unit: &Unit| (Case::pairing_key(eval.cases.id(unit.position)), unit.repeat);
        let wanted: HashMap<_, Unit> = run.units.iter().map(|unit| (key(unit), *unit)).collect();
        let (mut units, mut left_out) = (Vec::new(), 0_u64);
        store.each(stored, Which::All, |old| {
            let id = old.case.id.clone();
            match wanted.get(&(Case::pairing_key(&id), old.repeat)).copied() {
                Some(unit) => {
                    run.give(
                        unit,
                        unscored(old, unit, eval.cases.get(unit.position), self.client().redactor()),
                    );
                    units.push(unit);
                }
                None => left_out += 1,
            }
        })?;
        if units.is_empty() {
            return Err(format!(
                "run {} has no result for any of the eval's cases; run the eval again",
                stored.id
            ));
        }
        let missing = (wanted.len() - units.len()) as u64;
        // What the stored run never finished is still owed, so the new run is incomplete too.
        let unfinished = match stored.info.planned.saturating_sub(stored.summary.overall.total.into()) {
            _ if stored.is_complete() => 0,
            unfinished => unfinished.min(missing),
        };
        if unfinished > 0 {
            let id = &stored.id;
            self.emit(Event::Note(format!(
                "Run {id} is incomplete; finish it with `evalstand run --resume {id}`."
            )));
        }
        let notes = [
            (left_out, "of the stored run, for cases that are gone or not selected"),
            (missing - unfinished, "of the eval, for which the stored run has no output"),
        ];
        for (amount, which) in notes.into_iter().filter(|(amount, _)| *amount > 0) {
            self.emit(Event::Note(format!("Left out: {} {which}.", count(amount, "result"))));
        }
        self.drop_rules_for_whole_runs(&mut run.info.gate);
        run.select(units);
        run.info.planned += unfinished;
        // The outputs are those of the model and the prompt of that time.
        run.info.metadata.clone_from(&stored.info.metadata);
        run.info.metadata.insert("rescored_from".into(), stored.id.as_str().into());
        Ok(run)
    }

    /// One run is scored again, with no task, so there is neither another variant nor a whole cost.
    fn drop_rules_for_whole_runs(&self, gate: &mut Gate) {
        let settings = self.settings();
        let is_variant =
            |text: &mut String| matches!(Reference::parse(text, &settings.root), Reference::Variant(_));
        if settings.gate.baseline.is_none() && gate.baseline.take_if(is_variant).is_some() {
            gate.require_improvement = settings.gate.require_improvement;
            self.emit(Event::Note(
                "Not compared: the gate's baseline is a variant, and one run is rescored. With no other bar, any failed case fails it.".into(),
            ));
        }
        if gate.max_cost.take().is_some() {
            self.emit(Event::Note("The gate's max_cost does not apply, since no task is called.".into()));
        }
    }
}

/// What the task left of `old`, as a result of the present `case`.
fn unscored(old: CaseResult, unit: Unit, case: Arc<Case>, keys: &Redactor) -> CaseResult {
    // History holds the input with any key taken out.
    let mut input = case.input.clone();
    keys.scrub_value(&mut input);
    let is_stale = old.case.input != input;
    let stale =
        || Failure::new("the case's input has changed since this output was made; run the task again");
    CaseResult {
        position: unit.position,
        error: old.error.or_else(|| is_stale.then(stale)),
        traces: task_traces(old.traces, unit),
        scores: Vec::new(),
        columns: Default::default(),
        case,
        ..old
    }
}

fn task_traces(mut traces: Vec<Trace>, unit: Unit) -> Vec<Trace> {
    traces.retain(|trace| !trace.scoring && !trace.earlier);
    let new_id =
        |(index, trace): (usize, &Trace)| (trace.id.clone(), Trace::id_of(unit.position, unit.repeat, index));
    let ids: HashMap<String, String> = traces.iter().enumerate().map(new_id).collect();
    for trace in &mut traces {
        trace.id = ids[&trace.id].clone();
        trace.parent_id = trace.parent_id.as_ref().and_then(|parent| ids.get(parent).cloned());
        trace.reused = true;
    }
    traces
}
