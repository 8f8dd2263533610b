//! The correlation and the corrected mean on HANNA, against SciPy and ppi-python.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::{env, fs};

use serde_json::Value;

use super::{corrected_mean, spearman};

#[test]
#[ignore = "needs EVALSTAND_PUBLIC_DATA"]
fn hanna_gives_the_reference_correlations_and_intervals() {
    let folder = PathBuf::from(env::var_os("EVALSTAND_PUBLIC_DATA").expect("EVALSTAND_PUBLIC_DATA is set"))
        .join("hanna");
    let [table, reference] =
        ["ratings.csv", "reference.json"].map(|name| fs::read_to_string(folder.join(name)).unwrap());
    let mut ratings = HashMap::<(&str, &str), BTreeMap<u64, Vec<f64>>>::new();
    for line in table.lines().skip(1) {
        let [item, _, _, criterion, rater, kind, score] = line.split(',').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let of_rater = ratings.entry((criterion, if kind == "human" { kind } else { rater })).or_default();
        of_rater.entry(item.parse().unwrap()).or_default().push(score.parse().unwrap());
    }
    let (reference, mut checked): (Value, _) = (serde_json::from_str(&reference).unwrap(), 0);
    for (criterion, wanted) in reference["criteria"].as_object().unwrap() {
        let means = |rater| {
            ratings[&(&**criterion, rater)].values().map(|it| it.iter().sum::<f64>() / it.len() as f64)
        };
        let is_labelled =
            |item: usize| wanted["ppi_labelled_item_ids"].as_array().unwrap().contains(&item.into());
        for (judge, wanted) in wanted["judges"].as_object().unwrap() {
            let pairs: Vec<_> = means("human").zip(means(judge)).collect();
            let side = |labelled| {
                (0..pairs.len()).filter(move |it| is_labelled(*it) == labelled).map(|it| pairs[it])
            };
            let (labelled, others): (Vec<_>, Vec<_>) =
                (side(true).collect(), side(false).map(|it| it.1).collect());
            let (mean, ppi) = (corrected_mean(&labelled, &others, [1.0, 5.0]).unwrap(), &wanted["ppi_95"]);
            let found = [spearman(&pairs).unwrap(), mean.lambda, mean.ci95[0], mean.ci95[1]];
            for (found, wanted) in found.into_iter().zip([
                &wanted["spearman"],
                &ppi["lam"],
                &ppi["ppi_pp"][0],
                &ppi["ppi_pp"][1],
            ]) {
                assert!(
                    (found - wanted.as_f64().unwrap()).abs() < 1e-9,
                    "{criterion}, {judge}: {found} against {wanted}"
                );
            }
            checked += 1;
        }
    }
    assert_eq!(checked, 30);
}
