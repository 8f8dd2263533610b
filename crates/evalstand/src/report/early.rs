//! What a report says of runs that ended early, and of races.

use evalstand_core::event::Reason;
use evalstand_core::wording::some_of;
use evalstand_history::race::Race;
use evalstand_history::store::Run;

use super::figures::{count, decimal, dollars, duration, or_unknown, percent};
use super::{Cell, Table, Tone};

/// How many cases `run` took, and what that saved, if a certain pass or regression ended it.
pub(crate) fn note_on_saving(run: &Run) -> Option<String> {
    let (info, made) = (&run.info, u64::from(run.summary.overall.total));
    let (verdict, cases, of, saved) = match info.ended_early.as_ref().filter(|it| it.reason == Reason::Passed)
    {
        Some(end) => ("pass", end.cases, end.cases + end.cases_saved, end.results_saved),
        None => {
            run.verdict.as_ref()?.baseline.as_ref()?.comparison.stopped_early.as_ref()?;
            let cases = |results: u64| results.div_ceil(info.repeat.max(1).into());
            (
                "regression",
                cases(made),
                cases(info.planned),
                info.planned.checked_sub(made).filter(|it| *it > 0)?,
            )
        }
    };
    let cost = run.cost_per_result_usd().map(|cost| format!(", or about {}", dollars(cost * saved as f64)));
    Some(format!(
        "{}: a {verdict} was certain after {cases} of {}, which saved {} ({}){}.",
        info.title(),
        count(of, "case"),
        count(saved, "result"),
        percent(saved as f64 / (made + saved) as f64),
        cost.unwrap_or_default(),
    ))
}

/// Who won, and what dropping the others saved.
pub fn race_headline(race: &Race) -> String {
    let outcome = match &race.winner {
        Some(winner) => format!("The winner is {winner}."),
        None if race.tied.is_empty() => "No winner, since not every variant was measured.".into(),
        None => format!("No winner: the data cannot tell {} apart.", some_of(&race.tied)),
    };
    let (saved, all) = (race.results_saved, race.results + race.results_saved);
    match race.dropped.len() {
        0 => outcome,
        dropped => format!(
            "{outcome} Dropping {} saved {saved} of {} ({}).",
            count(dropped, "variant"),
            count(all, "result"),
            percent(saved as f64 / all as f64)
        ),
    }
}

pub(super) fn race_table(race: &Race) -> Table {
    let mut table = Table::new(["variant", "outcome", "cases", "mean", "cost a result", "p50 latency"]);
    for rival in &race.variants {
        let tone = if matches!(rival.outcome, "winner" | "tied") { Tone::Strong } else { Tone::Dim };
        table.rows.push(vec![
            Cell::prose(rival.variant.clone()),
            Cell::toned(rival.outcome, tone),
            rival.cases.to_string().into(),
            or_unknown(rival.mean, decimal).into(),
            or_unknown(rival.cost_per_result_usd, dollars).into(),
            or_unknown(rival.p50_latency_ms, duration).into(),
        ]);
    }
    table
}
