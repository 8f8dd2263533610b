//! [`CorrectedMean`]: a judge's mean, corrected by people's labels on a random sample (PPI++).

use serde::{Deserialize, Serialize};

use super::correlation::covariance;
use super::distribution::{Z_95, t_above};
use super::estimate::unseen_share;
use super::sample::Sample;

/// Fewer labelled cases than this say too little of their own spread.
const FEWEST: usize = 5;
/// With fewer labelled cases than this, the normal interval is too narrow.
const LARGE_SAMPLE: f64 = 30.0;

/// The mean rating that people would give to all the cases.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CorrectedMean {
    /// The estimate, on the rubric's scale.
    pub rating: f64,
    /// Its 95% interval, within the scale.
    pub ci95: [f64; 2],
    /// How many cases have labels.
    pub labelled: usize,
    /// How much the judge's ratings count, from 0 to 1.
    pub lambda: f64,
}

/// `labelled` holds the people's and the judge's rating of randomly drawn cases, and `others` the judge's
/// rating of the rest. `None` with fewer than five labelled cases.
pub fn corrected_mean(
    labelled: &[(f64, f64)],
    others: &[f64],
    [low, high]: [f64; 2],
) -> Option<CorrectedMean> {
    if labelled.len() < FEWEST {
        return None;
    }
    let (people, judge): (Vec<f64>, Vec<f64>) = labelled.iter().copied().unzip();
    let (n, rest) = (labelled.len() as f64, Sample::of(others));
    let variance = Sample::of(&[&judge, others].concat())?.variance;
    let lambda = match rest {
        Some(rest) if variance > 0.0 => {
            (covariance(&people, &judge)? / ((1.0 + n / rest.n) * variance)).clamp(0.0, 1.0)
        }
        _ => 0.0,
    };
    let gaps =
        Sample::of(&labelled.iter().map(|(people, judge)| people - lambda * judge).collect::<Vec<_>>())?;
    let rating = (gaps.mean + rest.map_or(0.0, |rest| lambda * rest.mean)).clamp(low, high);
    let error =
        (gaps.spread() / n + rest.map_or(0.0, |rest| lambda * lambda * rest.spread() / rest.n)).sqrt();
    // The mean and lambda each take a degree of freedom.
    let quantile = if n < LARGE_SAMPLE { t_above(0.025, n - 2.0) * (n / (n - 2.0)).sqrt() } else { Z_95 };
    // Labels that all agree with the judge say nothing of rare cases that do not.
    let unseen = unseen_share(n, 0.05);
    let margin = |room: f64| (quantile * error).max(unseen * room).min(room);
    let ci95 = [rating - margin(rating - low), rating + margin(high - rating)];
    Some(CorrectedMean { rating, ci95, labelled: labelled.len(), lambda })
}

#[cfg(test)]
mod tests {
    use xxhash_rust::xxh3::xxh3_64;

    use super::*;

    #[test]
    fn the_interval_covers_the_peoples_mean_however_generous_the_judge() {
        let mut draws = (0_u64..).map(|count| (xxh3_64(&count.to_le_bytes()) % 60) as f64);
        let mut case = || {
            let draw = draws.next().unwrap();
            let people = 1.0 + draw % 5.0;
            (people, (people + draw % 3.0).min(5.0))
        };
        for n in [5, 10, 30, 100] {
            let covers = |_: &u32| {
                let labelled: Vec<_> = (0..n).map(|_| case()).collect();
                let others: Vec<_> = (0..200).map(|_| case().1).collect();
                let [low, high] = corrected_mean(&labelled, &others, [1.0, 5.0]).unwrap().ci95;
                (low..=high).contains(&3.0)
            };
            let covered = (0..1000).filter(covers).count();
            assert!(covered >= 920, "{covered} of 1000 with {n} labels");
        }
    }

    #[test]
    fn constant_ratings_and_a_fully_labelled_run_still_have_an_interval() {
        for others in [&[][..], &[4.0; 50]] {
            let mean = corrected_mean(&[(4.0, 4.0); 10], others, [1.0, 5.0]).unwrap();
            assert!(mean.rating == 4.0 && mean.ci95[0] < 3.5 && mean.ci95[1] > 4.1, "{mean:?}");
        }
    }
}
