//! Finds the cases that got worse or better.

use super::pairing::{Measure, Pair};
use super::{Flip, Flips};
use crate::stats::DUST;

struct Fall<'a> {
    /// In billionths, so that falls equal but for rounding are ordered by id.
    size: i64,
    pair: &'a Pair<'a>,
    scorer: &'a str,
    means: (f64, f64),
}

pub(super) fn find_flips(pairs: &[Pair], measures: &[Measure], most: usize) -> Flips {
    let mut falls = Vec::new();
    let mut better = 0;
    for pair in pairs.iter().filter(|pair| !pair.now_errors()) {
        let (mut worst, mut rose) = (None::<Fall>, false);
        for &measure in measures {
            let name = match measure {
                Measure::Scorer { name, .. } => name,
                // It comes last, and shows a fall that no scorer of both runs does.
                Measure::PassRate if worst.is_none() => Flip::PASS_RATE,
                Measure::PassRate => continue,
            };
            let Some((before, after)) = pair.means(measure) else { continue };
            rose |= after - before > DUST;
            if before - after > DUST {
                let size = ((before - after) * 1e9).round() as i64;
                if worst.as_ref().is_none_or(|worst| size > worst.size) {
                    worst = Some(Fall { size, pair, scorer: name, means: (before, after) });
                }
            }
        }
        better += u64::from(rose && worst.is_none());
        falls.extend(worst);
    }
    let worse = falls.len() as u64;
    let order = |a: &Fall, b: &Fall| b.size.cmp(&a.size).then_with(|| a.pair.after.id.cmp(&b.pair.after.id));
    if falls.len() > most {
        falls.select_nth_unstable_by(most, order);
        falls.truncate(most);
    }
    falls.sort_unstable_by(order);
    let worst = falls.into_iter().map(|Fall { pair, scorer, means: (before, after), .. }| Flip {
        case_id: pair.after.id.clone(),
        before_position: pair.before_position,
        after_position: pair.after_position,
        scorer: scorer.into(),
        before,
        after,
    });
    Flips { worse, better, worst: worst.collect() }
}
