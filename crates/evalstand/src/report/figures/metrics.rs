//! The tables of a run's metrics.

use evalstand_core::metrics::{Confusion, RunMetrics};
use evalstand_core::stats::Figure;

use super::units::{count, decimal, or_unknown};
use crate::report::screen::clip;
use crate::report::{Cell, Table, Tone};

/// With more labels than this, only the weakest are listed, and a list stands for the matrix.
const MOST_LABELS: usize = 12;
const UNKNOWN_LABEL: &str = "(no label)";

/// A dash between the ends would read as a minus.
fn range([low, high]: [f64; 2], show: fn(f64) -> String) -> String {
    format!("{}{}{}", show(low), if low < 0.0 { " to " } else { "–" }, show(high))
}

pub(super) fn with_interval(value: Option<f64>, ci95: Option<[f64; 2]>) -> String {
    let ends = ci95.map(|ends| format!(" ({})", range(ends, |end| format!("{end:.2}"))));
    or_unknown(value, decimal) + &ends.unwrap_or_default()
}

pub(in crate::report) fn metrics(whole: &RunMetrics) -> Table {
    let mut table = Table::new(["metric", "value", "95% interval", "errors"]);
    let errors = whole.confusion.as_ref().map(|it| it.errors).filter(|errors| *errors > 0);
    for (name, metric) in &whole.metrics {
        table.rows.push(vec![
            name.into(),
            Cell::toned(or_unknown(metric.value, decimal), Tone::Strong),
            or_unknown(metric.ci95, |ends| range(ends, decimal)).into(),
            Cell::toned(errors.map(|it| it.to_string()).unwrap_or_default(), Tone::Warning),
        ]);
    }
    table.trimmed()
}

/// Each label's figures, and what was taken for what. Of many labels, only the weakest unless `is_full`.
pub(in crate::report) fn labels(whole: &RunMetrics, is_full: bool) -> [Table; 2] {
    let Some(confusion) = whole.confusion.as_ref().filter(|_| !whole.labels.is_empty()) else {
        return Default::default();
    };
    let (mut labels, are_many) = (Vec::from_iter(&whole.labels), whole.labels.len() > MOST_LABELS);
    let mut title = String::from("label");
    if are_many && !is_full {
        title = format!("weakest of {}", count(labels.len(), "label"));
        labels.sort_by(|(_, a), (_, b)| a.f1.unwrap_or(0.0).total_cmp(&b.f1.unwrap_or(0.0)));
        labels.truncate(MOST_LABELS);
    }
    let mut table = Table::new([&*title, "cases", "precision", "recall", "F1"]);
    let figure = |it: Option<Figure>| with_interval(it.map(|it| it.value), it.map(|it| it.ci95)).into();
    for (name, it) in labels {
        let (cases, f1) = (it.support.to_string().into(), or_unknown(it.f1, decimal).into());
        table.rows.push(vec![Cell::prose(name), cases, figure(it.precision), figure(it.recall), f1]);
    }
    [table, if are_many { mistakes(confusion) } else { matrix(confusion) }]
}

fn column_name(confusion: &Confusion, column: usize) -> &str {
    confusion.labels.get(column).map_or(UNKNOWN_LABEL, |name| name)
}

fn matrix(confusion: &Confusion) -> Table {
    let columns = 0..confusion.counts.first().map_or(0, Vec::len);
    let names = columns.map(|column| clip(column_name(confusion, column), 20));
    let mut table = Table::new(["expected ↓ predicted →".into()].into_iter().chain(names));
    for (row, (name, counts)) in confusion.labels.iter().zip(&confusion.counts).enumerate() {
        let cells = counts.iter().enumerate().map(|(column, results)| match results {
            0 => Cell::toned("0", Tone::Dim),
            _ => Cell::toned(results.to_string(), if row == column { Tone::Strong } else { Tone::Bad }),
        });
        table.rows.push([Cell::prose(name)].into_iter().chain(cells).collect());
    }
    table
}

/// The commonest mistakes.
fn mistakes(confusion: &Confusion) -> Table {
    let rows = confusion.counts.iter().enumerate();
    let cells = rows.flat_map(|(row, counts)| counts.iter().enumerate().map(move |(at, n)| (row, at, *n)));
    let mut wrong = Vec::from_iter(cells.filter(|(row, column, results)| row != column && *results > 0));
    wrong.sort_by_key(|(.., results)| std::cmp::Reverse(*results));
    let mut table = Table::new(["expected", "most often taken for", "results"]);
    for (row, column, results) in wrong.into_iter().take(MOST_LABELS) {
        let [expected, predicted] = [row, column].map(|at| Cell::prose(column_name(confusion, at)));
        table.rows.push(vec![expected, predicted, results.to_string().into()]);
    }
    table
}
