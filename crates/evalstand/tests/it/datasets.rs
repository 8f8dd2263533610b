use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use evalstand::scorers::exact;
use evalstand::{Case, Dataset, Eval, Exit};

#[test]
fn a_dataset_is_added_to_filtered_and_read_as_the_tasks_types() {
    let folder = tempfile::tempdir().unwrap();
    let golden = Dataset::open(folder.path().join("golden.csv"));
    for (input, expected, category) in [(2, 4, "even"), (3, 0, "odd"), (4, 8, "even")] {
        golden.add(Case::new("", input).expected(expected).category(category).to_json().unwrap()).unwrap();
    }
    let even = golden.category("even");
    let ids: Vec<String> = even.load().unwrap().into_iter().map(|case| case.id).collect();
    assert_eq!(ids, ["case_0001", "case_0003"]);
    let eval = Eval::<u32, u32>::new("doubling").dataset(even).task(|number| Ok(number * 2));
    eval.scorer(exact()).set("no_store", true).run().assert_passed();
}

#[test]
fn variants_are_runs_of_their_own_under_one_concurrency_limit() {
    let (running, most) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let times = |factor: u32| {
        let (running, most) = (running.clone(), most.clone());
        move |number: u32| {
            most.fetch_max(running.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
            while most.load(Ordering::SeqCst) < 3 {
                std::thread::sleep(Duration::from_millis(10));
            }
            running.fetch_sub(1, Ordering::SeqCst);
            Ok(number * factor)
        }
    };
    let eval = Eval::<u32, u32>::new("factors").cases([(1, 2), (2, 4)]).scorer(exact());
    let eval = eval.variant("twice", times(2)).variant("thrice", times(3));
    let report = eval.set("concurrency", 3).set("timeout", 60).set("no_store", true).run();
    let passed =
        report.runs.iter().map(|run| (run.info.variant.as_deref(), run.summary.overall.counts.passed));
    assert_eq!(passed.collect::<Vec<_>>(), [(Some("twice"), 2), (Some("thrice"), 0)]);
    assert_eq!((report.exit(), most.load(Ordering::SeqCst)), (Exit::Failed, 3));
}
