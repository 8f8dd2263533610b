//! Values from SciPy 1.17, statsmodels 0.15, scikit-learn 1.9 and krippendorff 0.9, and bad input.

use proptest::prelude::*;

use super::*;
use crate::compare::tests::support::{assert_close, assert_interval, moments, numbers};
use crate::scorers::testing::seeded;

/// Values from 0 to 1 that are as easy to make in Python: `(i * step % 101) / 100`.
fn wave(n: u32, step: u32) -> Vec<f64> {
    (0..n).map(|i| f64::from(i * step % 101) / 100.0).collect()
}

fn estimate_of(values: &[f64]) -> Estimate {
    estimate(values.iter().map(|&value| moments(&[value])))
}

#[test]
fn rates_get_wilson_intervals() {
    for (passes, n, expected) in [
        (0, 1, [0.0, 0.7934506856227627]),
        (2, 3, [0.2076596008020477, 0.9385080552796037]),
        (19, 20, [0.7638688065532577, 0.9911185511992044]),
        (20, 20, [0.8388748419471804, 1.0]),
        (0, 50, [0.0, 0.07134759913335874]),
        (99_990, 100_000, [0.9998159153045492, 0.9999456792654904]),
    ] {
        let values: Vec<f64> = (0..n).map(|i| f64::from(i < passes)).collect();
        assert_interval(estimate_of(&values).ci95.unwrap(), expected);
    }
}

#[test]
fn spread_out_grades_get_the_plain_t_interval() {
    for (n, expected) in [
        (20, [0.3395425554153512, 0.6304574445846487]),
        (200, [0.45957840407978695, 0.5413215959202132]),
        (100_000, [0.49818826313381964, 0.5018023368661804]),
    ] {
        assert_interval(estimate_of(&wave(n, 37)).ci95.unwrap(), expected);
    }
}

#[test]
fn the_case_is_the_unit_and_cases_without_values_are_left_out() {
    let found = estimate([moments(&[1.0, 1.0, 1.0]), moments(&[0.0]), moments(&[])].into_iter());
    assert_eq!((found.mean, found.n, found.cases), (Some(0.5), 4, 2));
    assert_eq!(estimate([moments(&[])].into_iter()), Estimate::default());
}

#[test]
fn a_few_identical_grades_leave_a_wide_interval() {
    let [low, high] = estimate_of(&[0.75; 5]).ci95.unwrap();
    assert!(low < 0.5 && high > 0.85, "{low} to {high}");
    assert_eq!(estimate_of(&[0.75]).ci95, Some([0.0, 1.0]));
}

#[test]
fn twenty_ratings_give_the_reference_t_test() {
    let before = numbers("3 4 3 5 4 3 4 4 3 5 4 3 4 3 4 5 3 4 4 3");
    let after = numbers("4 4 4 5 5 3 4 5 4 5 4 4 4 4 5 5 4 4 5 4");
    let found = paired_test(&before, &after).unwrap();
    assert_eq!((found.test, found.before, found.after, found.better), (Test::PairedT, 3.75, 4.3, 11));
    assert_close(found.t.unwrap(), 4.8189440982669876);
    assert_close(found.p, 0.0001192753771977957);
    assert_interval(found.ci95, [0.31111712307711625, 0.7888828769228838]);
}

#[test]
fn the_t_test_agrees_with_scipy_from_two_pairs_to_a_hundred_thousand() {
    for (n, shift, p, ci95) in [
        (2, 0.0, 0.5, [-1.287682520979216, 1.5076825209792162]),
        (3, 0.1, 0.9499974998124843, [-1.0294923942308678, 0.9961590608975345]),
        (10, -0.2, 0.0920313774099177, [-0.4839829608092699, 0.043982960809269944]),
        (200, 0.05, 0.10718152001140056, [-0.010544304257203763, 0.10704430425720378]),
        (5000, 0.001, 0.9007628469587768, [-0.010922779201896556, 0.012406779201896555]),
        (100_000, 0.003, 0.024232447592305167, [0.000390432722185495, 0.005605567277814512]),
    ] {
        let after: Vec<f64> = wave(n, 59).iter().map(|value| value + shift).collect();
        let found = paired_test(&wave(n, 37), &after).unwrap();
        assert_close(found.p, p);
        assert_interval(found.ci95, ci95);
    }
}

#[test]
fn the_exact_tests_agree_with_scipys_binomial_test() {
    for (worse, better, p) in [
        (0, 0, 1.0),
        (2, 0, 0.5),
        (6, 0, 0.03125),
        (9, 2, 0.0654296875),
        (40, 60, 0.05688793364098089),
        (470, 530, 0.06202319509836343),
        (480, 540, 0.0646419763872945),
        (49_500, 50_500, 0.0015823598788515154),
        (49_990, 50_010, 0.952089349813629),
    ] {
        assert_close(sign_test(worse, better), p);
        assert_close(sign_test(better, worse), p);
    }
}

#[test]
fn passes_and_failures_get_mcnemars_test() {
    let found = paired_test(&numbers("1 1 1 1 1 1 1 0"), &numbers("0 0 0 0 0 0 1 0")).unwrap();
    assert_eq!((found.test, found.p, found.diff), (Test::Mcnemar, 0.03125, -0.75));
}

#[test]
fn the_same_move_in_every_pair_gets_the_sign_test_and_an_interval_that_agrees_with_it() {
    assert_eq!(paired_test(&[0.1, 0.7], &[0.2, 0.8]).unwrap().p, 0.5);
    for n in 1..10 {
        let found = paired_test(&vec![3.0; n], &vec![4.0; n]).unwrap();
        assert_eq!((found.test, found.ci95[0] > 0.0), (Test::Sign, found.p < 0.05), "{n} pairs");
    }
}

#[test]
fn float_dust_is_no_difference() {
    for scale in [1.0, 5.0, 1e9] {
        let before: Vec<f64> = wave(50, 37).iter().map(|value| value * scale).collect();
        let after: Vec<f64> = before.iter().map(|value| (value + 1e-12).next_up()).collect();
        let found = paired_test(&before, &after).unwrap();
        assert_eq!((found.diff, found.p, found.better), (0.0, 1.0, 0));
    }
}

#[test]
fn holm_agrees_with_statsmodels() {
    let adjusted = holm(&[0.01, 0.04, 0.03, 0.005, 0.6, 0.03]);
    assert_eq!(adjusted.len(), 6);
    adjusted.iter().zip([0.05, 0.12, 0.12, 0.03, 0.6, 0.12]).for_each(|(&it, p)| assert_close(it, p));
}

#[test]
fn kappa_gives_the_reference_values_and_weighs_by_the_whole_scale() {
    for (a, b, expected) in [
        ("5 4 3 4 5 2 3 4 5 4", "5 4 4 4 5 3 3 4 5 3", [13.0 / 23.0, 32.0 / 47.0, 0.8]),
        ("1 2 5 5 2 1", "2 5 5 2 2 1", [0.25, 0.32258064516129037, 0.41237113402061865]),
    ] {
        for (weights, kappa) in ["plain", "linear", "quadratic"].into_iter().zip(expected) {
            for scale in [None, Some(&[1.0, 5.0][..]), Some(&[1.0, 2.0, 3.0, 4.0, 5.0])] {
                let found = cohen_kappa(&numbers(a), &numbers(b), weights.parse().unwrap(), scale);
                assert_close(found.unwrap().unwrap(), kappa);
            }
        }
    }
}

#[test]
fn listed_levels_are_one_step_apart() {
    let (a, b) = (numbers("1 2 5 5 2 1"), numbers("2 5 5 2 2 1"));
    let found = cohen_kappa(&a, &b, Weights::Quadratic, Some(&[1.0, 2.0, 5.0]));
    assert_close(found.unwrap().unwrap(), 0.5714285714285714);
}

#[test]
fn alpha_agrees_with_the_krippendorff_package_when_ratings_are_missing() {
    let raters = [
        "1 2 3 3 2 1 4 1 2 NaN NaN NaN",
        "1 2 3 3 2 2 4 1 2 5 NaN 3",
        "NaN 3 3 3 2 3 4 2 2 5 1 NaN",
        "1 2 3 3 2 4 4 1 2 5 1 NaN",
    ]
    .map(|ratings| numbers(ratings).into_iter().map(Some).collect());
    for (level, alpha) in [
        ("nominal", 0.743421052631579),
        ("ordinal", 0.8153875037548814),
        ("interval", 0.8491071428571428),
        ("ratio", 0.7974027747116121),
    ] {
        assert_close(krippendorff_alpha(&raters, level.parse().unwrap()).unwrap().unwrap(), alpha);
    }
}

#[test]
fn agreement_is_undefined_for_constant_ratings_one_rater_or_no_overlap() {
    assert_eq!(cohen_kappa(&[4.0; 3], &[4.0; 3], Weights::Quadratic, None), Ok(None));
    assert_eq!(cohen_kappa(&[], &[], Weights::Plain, None), Ok(None));
    for raters in [
        vec![vec![Some(4.0); 3]; 2],
        vec![vec![Some(1.0), Some(2.0)]],
        vec![vec![Some(1.0), None], vec![None, Some(2.0)]],
        vec![],
    ] {
        assert_eq!(krippendorff_alpha(&raters, Level::Ordinal), Ok(None));
    }
}

#[test]
fn bad_input_is_an_error_that_says_what_came() {
    let kappa = |rating: f64, scale: &[f64]| cohen_kappa(&[rating], &[1.0], Weights::Plain, Some(scale));
    for (error, words) in [
        (paired_test(&[1.0], &[1.0, 2.0]).unwrap_err(), "one has 1 values and another 2"),
        (paired_test(&[], &[]).unwrap_err(), "empty"),
        (paired_test(&[f64::NAN], &[1.0]).unwrap_err(), "got NaN"),
        (kappa(6.0, &[1.0, 5.0]).unwrap_err(), "rating 6 is not on the scale"),
        (kappa(1.0, &[5.0, 1.0]).unwrap_err(), "rising order"),
        (krippendorff_alpha(&[vec![Some(-1.0)]], Level::Ratio).unwrap_err(), "got -1"),
        (krippendorff_alpha(&[vec![None], vec![]], Level::Ratio).unwrap_err(), "another 0"),
        ("cubic".parse::<Weights>().unwrap_err(), "got \"cubic\""),
    ] {
        assert!(error.to_string().contains(words), "{error}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn an_interval_holds_its_mean_within_the_scale_and_has_width(
        values in prop::collection::vec(prop_oneof![Just(0.0), Just(1.0), Just(1e-11), 0.0..=1.0], 1..30),
    ) {
        let found = estimate_of(&values);
        let (mean, [low, high]) = (found.mean.unwrap(), found.ci95.unwrap());
        prop_assert!([0.0, low, mean, high, 1.0].is_sorted() && low < high, "{found:?}");
    }

    #[test]
    fn a_paired_test_of_any_numbers_is_an_error_or_finite(
        pairs in prop::collection::vec((any_number(), any_number()), 1..6),
    ) {
        let (before, after): (Vec<f64>, Vec<f64>) = pairs.into_iter().unzip();
        if let Ok(PairedTest { diff, ci95: [low, high], p, .. }) = paired_test(&before, &after) {
            prop_assert!((0.0..=1.0).contains(&p) && (high - low).is_finite());
            prop_assert!([low, diff, high].is_sorted() && low < high);
        }
    }
}

#[test]
fn a_pass_or_a_failure_with_a_rounding_error_keeps_the_difference_inside_its_interval() {
    let found = paired_test(&[-3.5e-15], &[1.0]).unwrap();
    assert_eq!((found.test, found.diff, found.ci95[1]), (Test::Mcnemar, 1.0, 1.0));
}

fn any_number() -> impl Strategy<Value = f64> {
    prop_oneof![Just(0.0), Just(1.0), -9.0..9.0, prop::num::f64::ANY]
}
