//! The gate on a classifier, through the functions that a session calls.

use std::sync::Arc;

use super::support::{Random, percent, trials};
use crate::baseline::{Baseline, from_text, to_text};
use crate::compare::{Options, Verdict, compare, repeats_to_settle, repeats_to_steady};
use crate::metrics::{Labels, classification};
use crate::scorers::{Rule, Sample};
use crate::summary::Summary;
use crate::tally::Tally;
use crate::{Case, CaseResult};

const NAMES: [&str; 4] = ["ok", "spam", "fraud", "no idea"];

/// The cases of each label, and how often the classifier gets one of them right.
type Skill = [(usize, f64); 3];

fn blank() -> Tally {
    Tally { labels: Some(Labels::default()), ..Tally::default() }
}

fn add_pass(run: &mut Tally, skill: Skill, random: &mut Random) {
    let labels = (0..3).flat_map(|label| std::iter::repeat_n(label, skill[label].0));
    for (position, label) in labels.enumerate() {
        let slip = if random.uniform() < skill[label].1 { 0 } else { 1 + (random.uniform() * 3.0) as usize };
        let case = Case { id: format!("c{position}"), expected: NAMES[label].into(), ..Case::default() };
        let output = NAMES[(label + slip) % 4].into();
        let scores = vec![classification().scorer().score(&Sample::new(&output, &case))];
        run.add(&CaseResult { position, case: Arc::new(case), output, scores, ..CaseResult::default() });
    }
}

/// Passes over the cases for as long as `next` asks for more repeats.
fn measure(skill: Skill, random: &mut Random, mut next: impl FnMut(&Tally, u32) -> Option<u32>) -> Tally {
    let (mut run, mut repeats, mut wanted) = (blank(), 0, Some(1));
    while let Some(goal) = wanted {
        (repeats..goal).for_each(|_| add_pass(&mut run, skill, random));
        repeats = goal;
        wanted = next(&run, repeats);
    }
    run
}

fn red_builds(before: Skill, after: Skill, trials: usize) -> f64 {
    let mut random = Random(7);
    let red = (0..trials).filter(|_| {
        let baseline = measure(before, &mut random, |run, repeats| repeats_to_steady(run, repeats, 10));
        let mut verdict = None;
        measure(after, &mut random, |run, repeats| {
            let comparison = compare(&baseline, run, &Options::default());
            verdict = comparison.verdict;
            repeats_to_settle(&comparison, repeats, 10)
        });
        verdict > Some(Verdict::Improvement)
    });
    percent(red.count(), trials)
}

#[test]
fn an_unchanged_noisy_classifier_is_seldom_red_and_one_that_loses_a_rare_label_is() {
    let skewed = [(80, 0.95), (15, 0.8), (5, 0.8)];
    let skills = [[(10, 0.8); 3], skewed, [(90, 0.995), (7, 0.95), (3, 0.8)]];
    let unchanged = skills.map(|skill| red_builds(skill, skill, trials(10)));
    let found = red_builds(skewed, [(80, 0.99), (15, 0.8), (5, 0.0)], trials(5));
    println!("red builds in percent: unchanged {unchanged:?}, a rare label lost {found}");
    assert!(unchanged.iter().sum::<f64>() / 3.0 <= 5.0 && found >= 80.0);
}

#[test]
fn neither_folding_nor_a_baseline_file_changes_the_metrics() {
    let run = measure([(30, 0.9), (9, 0.7), (3, 0.5)], &mut Random(1), |_, n| (n < 3).then_some(3));
    let mut folded = run.clone();
    (0..42).for_each(|position| folded.fold(position, 3));
    let text = to_text(&[Baseline { tally: run.clone(), ..Baseline::default() }]);
    let whole = |tally: &Tally| Summary::of(tally, &[]).whole;
    assert!(!folded.folded.is_empty() && !text.contains("no idea") && text.contains("\"unknown\""));
    assert_eq!(whole(&folded), whole(&run));
    assert_eq!(whole(&from_text(&text).unwrap()[0].tally), whole(&run));
    let damaged = from_text(&text.replacen("{\"ok\":3}", "{\"ok\":4}", 1)).unwrap_err();
    assert!(damaged.to_string().contains("more predictions than results"));
}
