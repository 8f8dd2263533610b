use std::path::Path;

use evalstand::scorers::{Pick, close_to};
use evalstand::{Eval, Value};

#[test]
#[ignore = "needs EVALSTAND_PUBLIC_DATA"]
fn gsm8k_has_the_published_accuracy() {
    let folder = std::env::var_os("EVALSTAND_PUBLIC_DATA").expect("EVALSTAND_PUBLIC_DATA is set");
    let text = std::fs::read_to_string(Path::new(&folder).join("gsm8k/solutions.jsonl")).unwrap();
    let rows = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let recorded = |model: &'static str| move |row: Value| Ok(row[model]["solution"].clone());
    let report = Eval::new("gsm8k")
        .cases(rows.map(|row| (row.clone(), row["ground_truth"].clone())))
        .variant("verification", recorded("175b_verification"))
        .variant("finetuning", recorded("175b_finetuning"))
        .scorer(close_to().pick(Pick::Last))
        .set("no_store", true)
        .run();
    let right = report.runs.iter().map(|run| (run.summary.overall.counts.passed, run.summary.overall.total));
    assert_eq!(right.collect::<Vec<_>>(), [(742, 1319), (458, 1319)]);
}
