//! [`ScoreNames`]: keeps two scorers with one name apart.

use std::collections::{BTreeMap, HashMap, HashSet};

use parking_lot::Mutex;

use crate::Score;

/// Gives every score of a run a name that no other scorer uses: `judge`, then `judge_2`.
pub struct ScoreNames {
    /// Each scorer's own name, and that name made unique.
    declared: Vec<(String, String)>,
    chosen: Mutex<Chosen>,
}

/// Names that scorers chose as they ran.
#[derive(Default)]
struct Chosen {
    /// By scorer, name and place among that result's namesakes.
    given: BTreeMap<(usize, String, usize), String>,
    taken: HashSet<String>,
}

impl ScoreNames {
    pub fn new(names: &[&str]) -> Self {
        let mut declared: Vec<(String, String)> = Vec::new();
        for name in names {
            let taken = |candidate: &str| {
                declared.iter().any(|(_, unique)| unique == candidate)
                    || (candidate != *name && names.contains(&candidate))
            };
            declared.push((name.to_string(), first_free(name, 1, taken)));
        }
        Self { declared, chosen: Mutex::default() }
    }

    pub fn declared(&self) -> Vec<String> {
        self.declared.iter().map(|(_, unique)| unique.clone()).collect()
    }

    /// Renames the scores of one result, which are in the order of their scorers.
    pub fn assign(&self, scores: &mut [Score]) {
        for siblings in scores.chunk_by_mut(|a, b| a.scorer == b.scorer) {
            let scorer = siblings[0].scorer;
            // A case's own scorers are not declared, and name every score.
            let undeclared = Default::default();
            let (own, unique) = self.declared.get(scorer).unwrap_or(&undeclared);
            if let [only] = siblings
                && (only.name.is_empty() || only.name == *own)
            {
                only.name.clone_from(unique);
                continue;
            }
            let mut seen = HashMap::<String, usize>::new();
            for score in siblings {
                let name = if score.name.is_empty() { own.clone() } else { std::mem::take(&mut score.name) };
                let namesakes = *seen.entry(name.clone()).and_modify(|count| *count += 1).or_default();
                if name == *own && namesakes == 0 {
                    score.name.clone_from(unique);
                } else {
                    score.name = self.chosen((scorer, name.clone(), namesakes));
                    score.chosen_name = (score.name != name).then(|| name.into());
                }
            }
        }
    }

    /// Renames scores that may have been named by another process, and says whether any name changed.
    pub fn reassign(&self, scores: &mut [Score]) -> bool {
        let before: Vec<String> = scores.iter().map(|score| score.name.clone()).collect();
        for score in scores.iter_mut() {
            score.chosen_name.take().into_iter().for_each(|chosen| score.name = chosen.into());
        }
        self.assign(scores);
        scores.iter().map(|score| &score.name).ne(&before)
    }

    /// Deals out the names seen so far again: in the order of the scorers, and not of their first use.
    pub fn put_in_order(&self) {
        let seen = std::mem::take(&mut *self.chosen.lock());
        seen.given.into_keys().for_each(|key| drop(self.chosen(key)));
    }

    fn chosen(&self, key: (usize, String, usize)) -> String {
        let mut chosen = self.chosen.lock();
        if let Some(name) = chosen.given.get(&key) {
            return name.clone();
        }
        let declared = self.declared.iter().map(|(_, unique)| unique);
        // Its namesakes have taken the numbers before its own.
        let name = first_free(&key.1, key.2 + 1, |candidate| {
            chosen.taken.contains(candidate) || declared.clone().any(|name| name == candidate)
        });
        chosen.taken.insert(name.clone());
        chosen.given.insert(key, name.clone());
        name
    }
}

fn first_free(name: &str, from: usize, taken: impl Fn(&str) -> bool) -> String {
    let numbered = |number| if number == 1 { name.into() } else { format!("{name}_{number}") };
    (from..).map(numbered).find(|candidate| !taken(candidate)).unwrap_or_default()
}
