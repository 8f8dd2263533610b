//! Tail probabilities and quantiles of the distributions that the tests use.

use statrs::distribution::{Continuous, ContinuousCDF, Normal, StudentsT};
use statrs::function::factorial::ln_binomial;

/// The normal quantile of a two-sided 95% interval.
pub(crate) const Z_95: f64 = 1.959963984540054;

/// The z above which a share `tail` of the standard normal lies.
pub(crate) fn z_above(tail: f64) -> f64 {
    -Normal::standard().inverse_cdf(tail.clamp(1e-300, 1.0 - 1e-16))
}

fn students_t(freedom: f64) -> StudentsT {
    StudentsT::new(0.0, 1.0, freedom.max(1.0)).expect("the scale and the freedom are positive")
}

/// The two-sided p-value of `t`.
pub(crate) fn t_two_sided(t: f64, freedom: f64) -> f64 {
    (2.0 * students_t(freedom).sf(t.abs())).min(1.0)
}

/// The t above which a share `tail`, at most a half, of the distribution lies.
pub(crate) fn t_above(tail: f64, freedom: f64) -> f64 {
    // The tail is convex, so Newton's steps from the normal quantile rise to the root and never pass it.
    let distribution = students_t(freedom);
    let mut t = z_above(tail);
    for _ in 0..100 {
        let step = (distribution.sf(t) - tail) / distribution.pdf(t);
        if !step.is_finite() {
            break;
        }
        t += step;
        if step < 1e-9 * t {
            break;
        }
    }
    t
}

/// The chance of at most `heads` in `tosses` of a fair coin, for `heads` up to half of `tosses`.
pub(crate) fn fair_coin_tail(heads: u64, tosses: u64) -> f64 {
    // Summed from the largest term down, relative to it, so that nothing overflows.
    let (mut term, mut sum) = (1.0, 1.0);
    for k in (1..=heads).rev() {
        term *= k as f64 / ((tosses - k) as f64 + 1.0);
        sum += term;
        if term < 1e-18 * sum {
            break;
        }
    }
    if tosses <= 1000 {
        // A product keeps small cases exact: two tosses give 0.25, not 0.24999999999999997.
        let ways = (1..=heads).fold(1.0, |ways, k| ways * (tosses - k + 1) as f64 / k as f64);
        return ways * sum * 0.5_f64.powi(tosses as i32);
    }
    sum * (ln_binomial(tosses, heads) - tosses as f64 * std::f64::consts::LN_2).exp()
}
