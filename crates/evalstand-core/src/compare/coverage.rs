//! Accounts for what was not compared: what the baseline cannot vouch for, and what it no longer guards.

use std::collections::BTreeMap;

use super::pairing::{Cases, Measure, Pair, ids};
use super::{Comparison, Options};
use crate::stats::DUST;
use crate::tally::{CaseTally, Tally};
use crate::wording::count;

/// What became of a case of the baseline. Later ones guard more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    /// Neither compared nor judged.
    Lost,
    /// It has only errors now, on which the rate of errors decides.
    Erred,
    Covered,
}

/// The ids of the cases that a scorer failed where the baseline has no value of that scorer.
pub(super) fn unvouched_failures(cases: &Cases, measures: &[Measure], after: &Tally) -> Vec<String> {
    let mut earlier_columns = vec![None; after.scorers.len()];
    for (before, after) in measures.iter().filter_map(|measure| measure.columns()) {
        earlier_columns[after] = Some(before);
    }
    let has_failed = |pair: &&Pair| {
        let is_vouched_for = |column: &Option<usize>| column.is_some_and(|it| pair.before.values(it).n > 0);
        pair.after
            .scores
            .iter()
            .zip(&earlier_columns)
            .any(|(now, was)| now.failed > 0 && !is_vouched_for(was))
    };
    let unpaired = cases.edited.iter().map(|(_, now)| now).chain(&cases.added);
    let failed = unpaired.filter(|case| case.counts.failed > 0).copied();
    ids(failed.chain(cases.pairs.iter().filter(has_failed).map(|pair| pair.after)))
}

/// One sentence for each thing that the baseline measured, and that was neither compared nor judged.
pub(super) fn not_measured(
    cases: &Cases,
    measures: &[Measure],
    options: &Options,
    comparison: &Comparison,
) -> Vec<String> {
    let is_judged =
        |case: &CaseTally| case.counts.verdicts().n > 0 || options.has_thresholds && case.has_values();
    let alone = |case: &CaseTally| match is_judged(case) {
        true => Fate::Covered,
        false if case.counts.errors > 0 => Fate::Erred,
        false => Fate::Lost,
    };
    let paired = |pair: &Pair| {
        let mut columns = measures.iter().filter_map(|measure| measure.columns());
        let lost_a_scorer =
            columns.any(|(was, now)| pair.before.values(was).n > 0 && pair.after.values(now).n == 0);
        match lost_a_scorer && pair.after.counts.errors == 0 {
            true => Fate::Lost,
            false if pair.has_values() => Fate::Covered,
            false => alone(pair.after),
        }
    };
    // A verdict by other assertions is no stand-in for the one that was deleted or changed.
    let edited = |was: &CaseTally, now: &CaseTally| {
        let has_kept_all = was.own_scorers.iter().all(|it| now.own_scorers.contains(it));
        let has_new_skip =
            |(before, after): (usize, usize)| was.values(before).n > 0 && now.values(after).n == 0;
        let skips = now.counts.errors == 0
            && now.gaps.iter().any(|gap| gap.is_skip)
            && measures.iter().filter_map(|measure| measure.columns()).any(has_new_skip);
        if has_kept_all && !skips { alone(now) } else { Fate::Lost }
    };
    let fates = (cases.pairs.iter().map(|pair| (pair.before, paired(pair))))
        .chain(cases.edited.iter().map(|(was, now)| (*was, edited(was, now))))
        .chain(cases.removed.iter().map(|was| (*was, Fate::Lost)))
        .filter(|(was, _)| !was.counts.are_all_skipped());
    let (mut all, mut lost, mut covered, mut categories) = (0_u32, 0_u32, 0, BTreeMap::new());
    for (case, fate) in fates {
        (all, lost, covered) =
            (all + 1, lost + u32::from(fate == Fate::Lost), covered + u32::from(fate == Fate::Covered));
        if let Some(name) = &case.category {
            categories.entry(name).and_modify(|best: &mut Fate| *best = fate.max(*best)).or_insert(fate);
        }
    }

    for name in cases.unselected.iter().filter_map(|case| case.category.as_ref()) {
        categories.remove(name);
    }
    // The selected cases stand for those that were left out, but the removed ones are all known.
    let (removed, unselected) = (cases.removed.len() as f64, cases.unselected.len() as f64);
    let lost_unseen = unselected * (f64::from(lost) - removed) / (f64::from(all) - removed).max(1.0);

    let if_meant = options.how_to_accept();
    let gone = comparison.gone_scorers.iter().filter(|_| covered > 0);
    let mut sentences: Vec<String> = gone
        .map(|name| format!("The baseline's scorer {name} gave no score in this run. {if_meant}"))
        .collect();
    if !comparison.changed_scorers.is_empty() {
        let names = comparison.changed_scorers.join(", ");
        sentences.push(format!(
            "The code, settings, judge or rubric of {names} changed, so it was not compared. {if_meant}"
        ));
    }
    if comparison.stopped_early.is_some() {
        return sentences;
    }
    if f64::from(lost) + lost_unseen > options.tolerance * (f64::from(all) + unselected) + DUST {
        let all = count(all, "baseline case");
        sentences.push(format!("{lost} of {all} could be neither compared nor judged. {if_meant}"));
    } else if covered == 0 && !cases.added.iter().any(|case| is_judged(case)) {
        sentences.push("No case could be compared or judged.".into());
    }
    for (name, fate) in categories.into_iter().filter(|_| covered > 0) {
        match fate {
            Fate::Lost => sentences.push(format!("The category {name} is no longer measured. {if_meant}")),
            Fate::Erred => sentences.push(format!("Every case in the category {name} ended in an error.")),
            Fate::Covered => {}
        }
    }
    sentences
}
