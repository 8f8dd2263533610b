//! Checks the gates of the selected runs, and pins their baselines, before any money is spent.

use std::path::PathBuf;
use std::sync::Arc;

use evalstand_core::event::RunInfo;
use evalstand_core::suggest;

use super::{RunPlan, ScorerPlan, Sequential};
use crate::baseline::{self, Reference};
use crate::judges::Judge;
use crate::settings::Settings;

/// Returns notes for the user, or why nothing should run.
pub(crate) fn prepare_gates(runs: &mut [RunPlan], settings: &Settings) -> Result<Vec<String>, String> {
    check_named_scorers(runs, settings)?;
    let mut placed: Vec<_> =
        runs.iter_mut().map(|run| (run.eval.declaration.file.clone(), &mut run.info)).collect();
    let notes = pin_baselines(&mut placed, settings)?;
    for run in runs.iter_mut().filter(|_| settings.stop_early) {
        let Some(pinned) = &run.info.gate.baseline else { continue };
        let baseline = match Reference::parse(pinned, &settings.root) {
            Reference::Variant(_) => continue,
            stored => stored.load(&settings.db)?,
        };
        // Another order than the sample's, whose first cases a user may have tuned on.
        run.shuffle(settings.seed.wrapping_add(1));
        run.sequential = Some(Arc::new(Sequential::new(run, &baseline.tally)));
        run.info.seed = run.info.seed.or(Some(settings.seed));
    }
    Ok(notes)
}

/// A run, after the file that declares its eval.
type Placed<'a> = (PathBuf, &'a mut RunInfo);

/// Returns notes for the user, or why the baselines of `runs` cannot be used.
pub(crate) fn pin_baselines(runs: &mut [Placed], settings: &Settings) -> Result<Vec<String>, String> {
    let lacks_own = |run: &RunInfo| run.gate.require_improvement && run.gate.baseline.is_none();
    if let Some((_, run)) = runs.iter().find(|(_, run)| lacks_own(run) && !settings.gate.require_improvement)
    {
        let eval = &run.eval;
        return Err(format!(
            "the gate of `{eval}` requires an improvement; give it a baseline, or add --baseline"
        ));
    }
    let mut without_baseline = Vec::new();
    for index in 0..runs.len() {
        if let Some(reason) = pin_baseline(runs, index, settings)? {
            // A flag's baseline may be meant for only one of the evals, unlike an eval's own.
            if settings.gate.baseline.is_none() {
                return Err(reason);
            }
            runs[index].1.gate.baseline = None;
            without_baseline.push(reason);
        }
    }
    if runs.iter().all(|(_, run)| run.gate.baseline.is_none()) {
        if let Some(reason) = without_baseline.into_iter().next() {
            return Err(reason);
        }
        if settings.stop_early || runs.iter().any(|(_, run)| run.gate.require_improvement) {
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
fn pin_baseline(runs: &mut [Placed], index: usize, settings: &Settings) -> Result<Option<String>, String> {
    let (file, run) = &runs[index];
    let Some(text) = &run.gate.baseline else { return Ok(None) };
    let eval = &run.eval;
    let folder = match settings.gate.baseline {
        Some(_) => &settings.baseline_folder,
        None => file.parent().unwrap_or(&settings.root),
    };
    let reference = match Reference::parse(text, folder) {
        Reference::Variant(name) => {
            let variants = || {
                runs.iter().filter(|(_, run)| run.eval == *eval).filter_map(|(_, run)| run.variant.as_deref())
            };
            return match variants().position(|variant| variant == name) {
                None => Ok(Some(format!(
                    "no selected run of `{eval}` is of the variant `{name}`; {}",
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
        Reference::Last => match baseline::last_of(run, settings)? {
            Some(id) => Reference::Run(id),
            None => return Ok(Some(format!("`{}` has no complete run in history yet", run.title()))),
        },
        other => other,
    };
    let baseline = reference.load(&settings.db)?;
    if baseline.eval != *eval {
        return Ok(Some(format!("the baseline {text} is of the eval `{}`, not of `{eval}`", baseline.eval)));
    }
    runs[index].1.gate.baseline = Some(match reference {
        Reference::File(path) => path.display().to_string(),
        _ => baseline.run_id,
    });
    Ok(None)
}
