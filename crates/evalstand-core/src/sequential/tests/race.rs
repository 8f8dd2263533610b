use super::early_stop::exact;
use crate::compare::tests::support::{Random, percent, tally, trials};
use crate::event::RunKey;
use crate::sequential::{Admission, Draws, Referee, standing};
use crate::tally::Tally;

/// Races variants that pass each case with these `chances`, independently, which is the hardest to tell apart.
/// Returns the calls made, the variants that finished, and those of them that are not beaten.
fn race(chances: &[f64], cases: usize, random: &mut Random) -> (usize, Vec<usize>, Vec<usize>) {
    let results = [false, true].map(|passed| exact(cases, |_| passed));
    let draws = Draws::shuffled(&tally(results[0].clone()), random.0);
    let keys = Vec::from_iter(
        (0..chances.len())
            .map(|it| (RunKey::of("race", Some(&it.to_string())), crate::sequential::Entrant::Candidate)),
    );
    let (mut referee, mut calls) = (Referee::race(&keys, &draws, |_| 1), 0);
    for position in draws.positions() {
        for ((key, _), chance) in keys.iter().zip(chances) {
            if referee.admit(*key, position, 1, true) == Admission::Now {
                referee.observe(*key, &results[usize::from(random.uniform() < *chance)][position]);
                calls += 1;
            }
        }
    }
    let finishers = Vec::from_iter((0..chances.len()).filter(|it| !referee.has_ended(keys[*it].0)));
    let tallies: Vec<&Tally> = finishers.iter().map(|it| &referee.runs[*it].tally).collect();
    let standings = standing(&tallies, chances.len());
    let tied =
        finishers.iter().zip(standings).filter(|(_, it)| !it.is_beaten).map(|(rival, _)| *rival).collect();
    (calls, finishers, tied)
}

#[test]
fn a_race_of_16_variants_spares_calls_and_keeps_the_best() {
    let (mut random, trials) = (Random(8), trials(20));
    for best in [0.65, 0.9] {
        let chances = Vec::from_iter((0..16).map(|it| best - 0.02 * f64::from(it)));
        let races = Vec::from_iter((0..trials).map(|_| race(&chances, 800, &mut random)));
        let spent = percent(races.iter().map(|it| it.0).sum(), trials * 16 * 800);
        let lost = percent(races.iter().filter(|it| !it.2.contains(&0)).count(), trials);
        println!(
            "--race, 16 variants from {best} down, {trials} trials: {spent:.1}% of the calls, best lost {lost:.1}%"
        );
        assert!(spent <= 60.0 && lost <= 5.0);
    }
}

#[test]
fn equal_variants_seldom_have_a_winner() {
    let (mut random, trials) = (Random(9), trials(200));
    let races = Vec::from_iter((0..trials).map(|_| race(&[0.7; 2], 200, &mut random)));
    let named = percent(races.iter().filter(|it| it.2.len() == 1).count(), trials);
    let dropped = percent(races.iter().filter(|it| !it.1.contains(&0)).count(), trials);
    println!(
        "--race, 2 equal variants, {trials} trials: a winner {named:.1}%, the first dropped {dropped:.1}%"
    );
    assert!(named <= 7.5 && dropped <= 2.5);
}
