//! Checks the gates of the selected runs, and pins their baselines, before any money is spent.

use std::sync::Arc;

use evalstand_core::suggest;

use super::{RunPlan, ScorerPlan, Sequential};
use crate::baseline::{self, Reference};
use crate::judges::Judge;
use crate::settings::Settings;

/// Returns notes for the user, or why nothing should run.
pub(crate) fn prepare_gates(runs: &mut [RunPlan], settings: &Settings) -> Result<Vec<String>, String> {
    check_named_scorers(runs, settings)?;
    let mut without_baseline = Vec::new();
    for index in 0..runs.len() {
        if let Some(reason) = pin_baseline(runs, index, settings)? {
            // A flag's baseline may be meant for only one of the evals, unlike an eval's own.
            if settings.gate.baseline.is_none() {
                return Err(reason);
            }
            runs[index].info.gate.baseline = None;
            without_baseline.push(reason);
        }
    }
    if runs.iter().all(|run| run.info.gate.baseline.is_none()) {
        if let Some(reason) = without_baseline.into_iter().next() {
            return Err(reason);
        }
        if settings.stop_early || runs.iter().any(|run| run.info.gate.require_improvement) {
            return Err(
                "--stop-early and --require-improvement need something to compare with; add --baseline"
                    .into(),
            );
        }
        return Ok(Vec::new());
    }
    Ok(without_baseline.into_iter().map(|reason| format!("Not compared: {reason}")).collect())
}

/// Only the user's own scorers can choose their names as they run; any other name is a typing error.
fn check_named_scorers(runs: &[RunPlan], settings: &Settings) -> Result<(), String> {
    let mut scorers = runs.iter().flat_map(|run| &run.eval.scorers);
    if settings.gate.scorers.is_empty() || scorers.any(ScorerPlan::is_hosted) {
        return Ok(());
    }
    let judges = runs.iter().flat_map(|run| &run.eval.scorers).filter_map(ScorerPlan::as_judge);
    let criteria: Vec<&String> = judges.flat_map(Judge::rubrics).map(|rubric| &rubric.name).collect();
    let declared = || runs.iter().flat_map(|run| &run.info.scorer_names);
    let known = || declared().chain(criteria.iter().copied()).map(String::as_str);
    // Two judges of one criterion give `accuracy` and `accuracy_2`.
    let is_namesake = |name: &str| {
        let (stem, number) = name.rsplit_once('_').unwrap_or_default();
        number.parse::<u32>().is_ok() && criteria.iter().any(|criterion| *criterion == stem)
    };
    match settings.gate.scorers.keys().find(|name| !is_namesake(name) && known().all(|known| known != *name))
    {
        Some(name) => {
            Err(format!("--threshold: no scorer is named `{name}`; {}", suggest::hint(name, known())))
        }
        None => Ok(()),
    }
}

/// Replaces the run's baseline by one that means the same when the run ends. Returns why the
/// baseline does not apply to this run, if it does not.
fn pin_baseline(runs: &mut [RunPlan], index: usize, settings: &Settings) -> Result<Option<String>, String> {
    let run = &runs[index];
    let Some(text) = &run.info.gate.baseline else { return Ok(None) };
    let eval = &run.info.eval;
    let folder = match settings.gate.baseline {
        Some(_) => &settings.baseline_folder,
        None => run.eval.declaration.file.parent().unwrap_or(&settings.root),
    };
    let reference = match Reference::parse(text, folder) {
        Reference::Variant(name) => {
            let variants = || {
                runs.iter().filter(|run| run.info.eval == *eval).filter_map(|run| run.info.variant.as_deref())
            };
            return match variants().position(|variant| variant == name) {
                None => Ok(Some(format!(
                    "`{eval}` runs no variant `{name}`; {}",
                    suggest::hint(&name, variants())
                ))),
                Some(_) if variants().count() == 1 => {
                    Ok(Some(format!("`{eval}` runs no variant other than `{name}`")))
                }
                Some(_) if settings.stop_early => {
                    Err("--stop-early needs a stored baseline, not a variant".into())
                }
                Some(_) => Ok(None),
            };
        }
        Reference::Last => match baseline::last_of(&run.info, settings)? {
            Some(id) => Reference::Run(id),
            None => return Ok(Some(format!("`{}` has no complete run in history yet", run.info.title()))),
        },
        other => other,
    };
    let baseline = reference.load(&settings.db)?;
    if baseline.eval != *eval {
        return Ok(Some(format!("the baseline {text} is of the eval `{}`, not of `{eval}`", baseline.eval)));
    }
    let run = &mut runs[index];
    run.info.gate.baseline = Some(match reference {
        Reference::File(path) => path.display().to_string(),
        _ => baseline.run_id,
    });
    if settings.stop_early {
        // Another order than the sample's, whose first cases a user may have tuned on.
        run.shuffle(settings.seed.wrapping_add(1));
        run.sequential = Some(Arc::new(Sequential::new(run, &baseline.tally)));
    }
    run.info.seed = run.info.seed.or(settings.stop_early.then_some(settings.seed));
    Ok(None)
}
