//! Narrows a [`RunPlan`] to the cases that were picked, and refuses picks that name nothing.

use std::collections::BTreeSet;

use evalstand_core::picks::Picks;
use evalstand_core::{Case, suggest};

use super::RunPlan;

impl RunPlan {
    pub(super) fn keep_picked(&mut self, picks: &Picks) {
        let (info, cases, all) = (&self.info, &self.eval.cases, self.units.len());
        // Variants that are set against each other need the same cases.
        let is_paired = info.gate.baseline.as_ref().is_some_and(|it| it.starts_with("variant:"));
        let fits = |variant: &Option<String>| is_paired || *variant == info.variant;
        self.units.retain(|unit| {
            let category = || cases.get(unit.position).category().map(|it| it.into_owned().into());
            picks.has(&info.eval, fits, cases.id(unit.position), category)
        });
        self.info.picked = self.units.len() < all;
    }
}

/// Says which of `picks` is in none of `runs`, or that together they leave no case. A slip in one of several ids
/// must not pass for a case that passed.
pub fn check_picks(picks: &Picks, runs: &[&RunPlan], has_cases: bool) -> Result<(), String> {
    let cases = || runs.chunk_by(|a, b| a.info.eval == b.info.eval).map(|variants| &variants[0].eval.cases);
    let ids = || cases().flat_map(|it| (0..it.len()).map(|at| Case::pairing_key(it.id(at)).into())).collect();
    let categories =
        || cases().flat_map(|it| it.iter()).filter_map(|it| Some(it.category()?.into())).collect();
    check_names("--case: no case has the id", &picks.cases, ids)?;
    check_names("--category: no case is of the category", &picks.categories, categories)?;
    if has_cases || picks.is_empty() {
        return Ok(());
    }
    Err(format!("{} selects no case of these evals; `evalstand list --cases` shows them", picks.flags()))
}

fn check_names(
    lead: &str,
    asked: &BTreeSet<String>,
    known: impl Fn() -> BTreeSet<String>,
) -> Result<(), String> {
    let known = if asked.is_empty() { BTreeSet::new() } else { known() };
    let Some(name) = asked.difference(&known).next() else { return Ok(()) };
    let hint = suggest::brief_hint(name, &known, "check its spelling, and the paths");
    Err(format!("{lead} `{name}`; {hint}"))
}
