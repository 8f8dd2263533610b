//! pass@k and pass^k: what a case's repeats say about trying it k times.

use super::Counts;
use super::sample::accurate_sum;

/// pass@k: the chance that at least one of `k` tries passes, averaged over cases.
/// Cases with fewer than `k` verdicts are left out; `None` if that is all of them, or `k` is 0.
pub fn pass_at_k(cases: impl Iterator<Item = Counts>, k: u32) -> Option<f64> {
    mean_over_cases(cases, k, |case, verdicts| 1.0 - all_drawn_from(case.failed, verdicts, k))
}

/// pass^k: the chance that all of `k` tries pass, averaged over the same cases as [`pass_at_k`].
pub fn pass_all_k(cases: impl Iterator<Item = Counts>, k: u32) -> Option<f64> {
    mean_over_cases(cases, k, |case, verdicts| all_drawn_from(case.passed, verdicts, k))
}

fn mean_over_cases(
    cases: impl Iterator<Item = Counts>,
    k: u32,
    chance: impl Fn(Counts, f64) -> f64,
) -> Option<f64> {
    let mut counted = 0_u64;
    let sum = accurate_sum(cases.filter_map(|case| {
        let verdicts = f64::from(case.passed) + f64::from(case.failed);
        (verdicts >= f64::from(k)).then(|| {
            counted += 1;
            chance(case, verdicts)
        })
    }));
    (k > 0 && counted > 0).then(|| sum / counted as f64)
}

/// C(some, k) / C(all, k), as a product that cannot overflow.
fn all_drawn_from(some: u32, all: f64, k: u32) -> f64 {
    if some < k {
        return 0.0;
    }
    (0..k).map(|drawn| f64::from(some - drawn) / (all - f64::from(drawn))).product()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cases(counts: &[(u32, u32)]) -> impl Iterator<Item = Counts> {
        counts.iter().map(|&(passed, failed)| Counts { passed, failed, scored: 0, errors: 1, skipped: 0 })
    }

    #[test]
    fn two_passes_in_four_give_the_binomial_ratios() {
        assert!((pass_at_k(cases(&[(2, 2)]), 2).unwrap() - 5.0 / 6.0).abs() < 1e-15);
        assert!((pass_all_k(cases(&[(2, 2)]), 2).unwrap() - 1.0 / 6.0).abs() < 1e-15);
    }

    #[test]
    fn cases_with_too_few_verdicts_are_left_out() {
        assert_eq!(pass_all_k(cases(&[(3, 0), (0, 2)]), 3), Some(1.0));
        assert_eq!(pass_at_k(cases(&[(3, 0), (0, 2)]), 4), None);
        assert_eq!(pass_at_k(cases(&[(3, 0)]), 0), None);
    }
}
