//! Draws a [`Report`] for a terminal or a log.

use std::collections::HashSet;
use std::io;

use evalstand_core::compare::{Comparison, Verdict};
use evalstand_core::event::Reason;
use evalstand_core::exit::Exit;
use evalstand_core::summary::Group;
use evalstand_core::wording::some_of;
use evalstand_core::{CaseResult, Status, result_name, value};
use evalstand_history::store::{Run, Which};

use super::causes::{Digest, went_wrong};
use super::details::{self, Field, draw_fields};
use super::figures::{self, count, decimal, duration, or_unknown};
use super::{Cell, Compared, Conclusion, Report, Screen, Table, Tone, early};

/// How much of each run is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// Nothing: only the comparisons between runs.
    Comparisons,
    /// The figures alone.
    Figures,
    /// The figures, and the few results that most need attention.
    Quiet,
    /// Also a table of the results of a small run.
    Normal,
    /// Also where the run came from, more results, and traces.
    Show,
    /// Every result, uncut, with what went into and came out of each trace.
    Full,
}

impl Detail {
    /// How many rows the table of results may have, and how many results are explained.
    fn limits(self) -> (usize, usize) {
        match self {
            Self::Comparisons | Self::Figures => (0, 0),
            Self::Quiet => (0, 3),
            Self::Normal => (12, 5),
            Self::Show | Self::Full => (50, 10),
        }
    }
}

#[doc(hidden)]
impl Report {
    /// Draws the runs, the comparisons, the problems and the verdict.
    pub fn draw(&self, screen: &mut Screen, detail: Detail) -> io::Result<()> {
        for runs in
            self.runs.chunk_by(|a, b| a.info.eval == b.info.eval).filter(|_| detail != Detail::Comparisons)
        {
            let race = self.races.iter().find(|race| race.eval == runs[0].info.eval);
            // The race's table says all that there is to say of a variant that was merely worse.
            let is_news = |run: &&Run| {
                race.is_none() || !run.info.is_dropped() || run.summary.overall.counts.errors > 0
            };
            runs.iter().filter(is_news).try_for_each(|run| self.draw_run(screen, run, detail))?;
            if let Some(race) = race {
                screen.line(&[(Tone::Strong, &race.eval), (Tone::Dim, "  race")])?;
                for line in textwrap::wrap(&early::race_headline(race), screen.width - 2) {
                    screen.line(&[(Tone::Plain, "  "), (Tone::Plain, &line)])?;
                }
                screen.gap()?;
                draw_table(screen, &early::race_table(race))?;
            } else if runs.iter().all(|run| run.info.variant.is_some()) && runs.len() > 1 {
                screen.line(&[(Tone::Strong, &runs[0].info.eval), (Tone::Dim, "  variants side by side")])?;
                draw_table(screen, &figures::variants(runs))?;
            }
        }
        self.comparisons.iter().try_for_each(|compared| draw_comparison(screen, compared, detail))?;
        if let Some(run) = self.runs.last().filter(|_| detail == Detail::Comparisons) {
            draw_remarks(screen, figures::standings(&run.summary.overall))?;
        }
        self.draw_ending(screen)
    }

    /// Draws the problems and the verdict.
    pub fn draw_ending(&self, screen: &mut Screen) -> io::Result<()> {
        for problem in &self.problems {
            screen.line(&[(Tone::Warning, "problem "), (Tone::Strong, &problem.place)])?;
            details::failure_text(&problem.failure)
                .lines()
                .try_for_each(|line| screen.line(&[(Tone::Plain, "  "), (Tone::Plain, line)]))?;
            screen.gap()?;
        }
        for file in &self.skipped {
            screen.line(&[(Tone::Dim, &file.to_string())])?;
        }
        self.notes.iter().try_for_each(|note| screen.line(&[(Tone::Warning, note)]))?;
        self.conclusion().map_or(Ok(()), |it| it.draw(screen))
    }

    /// How the command ended: a word and its colour, and what to say where the gate found nothing.
    #[doc(hidden)]
    pub fn ending(&self) -> Option<(Tone, &'static str, String)> {
        Some(match self.exit_code? {
            _ if self.awaits_merge() => (Tone::Strong, "Measured", OF_A_SHARD.into()),
            _ if self.had_no_bar() => (Tone::Strong, "Measured", NO_BAR.into()),
            exit => (exit.into(), exit.as_str(), what_a_pass_means(&self.reservations())),
        })
    }

    /// The last words of the terminal, and the first of a page: the command's, or else its stored run's.
    pub fn conclusion(&self) -> Option<Conclusion> {
        let calm =
            |(tone, word, text)| Conclusion { tone, word, exit_code: Exit::Passed, reasons: vec![text] };
        if let Some(ending) = self.ending() {
            return Some(Conclusion::of_findings(&self.findings).unwrap_or_else(|| calm(ending)));
        }
        let (run, stored) = self.runs.iter().rev().find_map(|run| Some((run, run.verdict.as_ref()?)))?;
        Conclusion::of_findings(&stored.findings).or_else(|| match stored.has_bar {
            true => Some(calm((Tone::Good, Exit::Passed.as_str(), what_a_pass_means(&self.reservations())))),
            false if run.info.for_baseline => None,
            false if run.info.is_dropped() => Some(calm((Tone::Strong, "Measured", DROPPED.into()))),
            false if run.info.of_commit.is_some() => {
                Some(calm((Tone::Strong, "Measured", OF_A_COMMIT.into())))
            }
            false => {
                let text = if run.info.shard.is_some() { OF_A_SHARD } else { NO_BAR };
                Some(calm((Tone::Strong, "Measured", text.into())))
            }
        })
    }

    /// Why a pass does not mean that everything was measured and met a bar.
    fn reservations(&self) -> Vec<String> {
        let errors: u32 = self.runs.iter().map(|run| run.summary.overall.counts.errors).sum();
        let any = |test: fn(&Comparison) -> bool| self.comparisons.iter().any(|it| test(&it.comparison));
        let ended =
            |reason| self.runs.iter().flat_map(|run| &run.info.ended_early).any(|it| it.reason == reason);
        let unseen = self.runs.iter().filter(|run| run.info.of_commit.is_none());
        let mut unseen =
            Vec::from_iter(unseen.flat_map(|run| &run.summary.unseen_tools).map(|it| it.name.clone()));
        unseen.sort();
        unseen.dedup();
        let all = [
            (self.is_picked(), "only picked cases ran, which says nothing of the others".into()),
            (!self.without_bar().is_empty(), format!("no bar was set for {}", some_of(&self.without_bar()))),
            (ended(Reason::Passed), "--quick ran only some of the cases".into()),
            (ended(Reason::Dropped), "the dropped variants were not held to one".into()),
            (!unseen.is_empty(), format!("no case showed a tool named {}", some_of(&unseen))),
            (errors > 0, format!("{} ended in an error", count(errors, "result"))),
            (
                any(|it| it.verdict == Some(Verdict::Inconclusive)),
                "a drop that could be noise was allowed".into(),
            ),
            (any(|it| !it.new_scorers.is_empty()), "a new scorer has no baseline yet".into()),
            (any(|it| !it.new_metrics.is_empty()), "the metrics have no baseline yet".into()),
        ];
        all.into_iter().filter_map(|(applies, text)| applies.then_some(text)).collect()
    }

    fn draw_run(&self, screen: &mut Screen, run: &Run, detail: Detail) -> io::Result<()> {
        let summary = &run.summary;
        let about = figures::about(run, self.store.is_saved());
        screen.line(&[(Tone::Strong, &run.info.title()), (Tone::Plain, "  "), (Tone::Dim, &about)])?;
        if detail >= Detail::Show {
            let origin = [run.started_text(), run.info.file.clone(), run.commit_text(), run.metadata_text()];
            let origin: Vec<String> = origin.into_iter().filter(|part| !part.is_empty()).collect();
            screen.line(&[(Tone::Plain, "  "), (Tone::Dim, &origin.join(" · "))])?;
        }
        screen.line(&[(Tone::Plain, "  "), (Tone::Plain, &figures::outcome(&summary.overall))])?;
        screen.gap()?;
        draw_scorers(screen, &summary.overall)?;
        draw_table(screen, &figures::metrics(&summary.whole))?;
        figures::labels(&summary.whole, detail == Detail::Full)
            .iter()
            .try_for_each(|it| draw_table(screen, it))?;
        draw_table(screen, &figures::categories(summary))?;
        draw_remarks(screen, figures::remarks(summary))?;
        if detail == Detail::Full {
            return self.store.write_each(run, |result| draw_result(screen, run, &result, detail));
        }
        // Where a comparison names the cases that got worse, those are the ones to look at.
        let is_explained = |it: &Compared| {
            (it.before_run == run.id || it.after_run == run.id) && it.comparison.unvouched_failures.is_empty()
        };
        match self.comparisons.iter().any(is_explained) {
            _ if detail <= Detail::Figures => Ok(()),
            true if summary.overall.counts.errors == 0 && detail < Detail::Show => {
                draw_table(screen, &self.digest(run, detail.limits().1)?.causes)
            }
            _ => self.draw_results(screen, run, detail),
        }
    }

    /// What stopped the run, such as a refused key, is said once: in the verdict.
    pub(super) fn is_news(&self, result: &CaseResult) -> bool {
        !self.findings.iter().any(|finding| result.errs_with(&finding.message))
    }

    fn draw_results(&self, screen: &mut Screen, run: &Run, detail: Detail) -> io::Result<()> {
        let (rows, explained) = detail.limits();
        let read = |which, limit| self.store.results(run, which, limit).map_err(io::Error::other);
        let total = run.summary.overall.total as usize;
        let is_news = |result: &CaseResult| self.is_news(result);
        if rows > 0 && (total <= rows || detail == Detail::Show) {
            let listed: Vec<_> = read(Which::All, rows)?.into_iter().filter(is_news).collect();
            draw_table(screen, &results_table(run, &listed))?;
        }
        let Digest { causes, examples: mut results, more } = self.digest(run, explained)?;
        draw_table(screen, &causes)?;
        // Values with no verdict need attention only where a bar was missed.
        let missed_a_bar =
            self.findings.iter().any(|it| it.exit_code == Exit::Failed) || detail == Detail::Show;
        let is_imperfect = |result: &CaseResult| {
            result.scores.iter().any(|score| !score.not_applicable && score.value < Some(1.0))
        };
        if missed_a_bar && went_wrong(run) < explained {
            let lowest = read(Which::Worst, explained)?.into_iter();
            results.extend(lowest.filter(|result| result.status() > Status::Failed && is_imperfect(result)));
        }
        if detail == Detail::Show {
            let shown: HashSet<_> = results.iter().map(|result| (result.position, result.repeat)).collect();
            results.extend(
                read(Which::Traced, explained)?
                    .into_iter()
                    .filter(|it| !shown.contains(&(it.position, it.repeat))),
            );
        }
        results.iter().try_for_each(|result| draw_result(screen, run, result, detail))?;
        let everything = format!("`evalstand show {} --full` has every result", run.id);
        let Some(more) = more.or((detail == Detail::Show && total > rows).then_some(everything)) else {
            return Ok(());
        };
        screen.line(&[(Tone::Dim, &format!("  {more}"))])?;
        screen.gap()
    }
}

const DROPPED: &str = "--race dropped this variant, so it was held to no bar";
const OF_A_COMMIT: &str = "this is the baseline that an earlier commit made, so it was held to no bar";
const OF_A_SHARD: &str = "a shard is held to no quality gate";
const NO_BAR: &str = "no bar was set, since no scorer gives a verdict; add --threshold or --baseline";

fn what_a_pass_means(reservations: &[String]) -> String {
    match reservations {
        [] => "everything was measured and met its bar".into(),
        _ => format!("no bar was missed, but {}", reservations.join(", and ")),
    }
}

/// Where room is short the judges' standings go under the table, where they are not cut.
fn draw_scorers(screen: &mut Screen, group: &Group) -> io::Result<()> {
    let (mut table, mut standings) = (figures::scorers(group), figures::standings(group));
    if screen.width >= Screen::DEFAULT_WIDTH && table.clone().trimmed().fits(screen.width - 2) {
        standings.clear();
    } else if !standings.is_empty() {
        table.rows.iter_mut().flat_map(|row| row.last_mut()).for_each(|standing| standing.text.clear());
    }
    draw_table(screen, &table.trimmed())?;
    draw_remarks(screen, standings)
}

pub(super) fn draw_table(screen: &mut Screen, table: &Table) -> io::Result<()> {
    if table.rows.is_empty() {
        return Ok(());
    }
    table.draw(screen, 2)?;
    screen.gap()
}

pub(super) fn draw_remarks(screen: &mut Screen, remarks: Vec<(&str, String)>) -> io::Result<()> {
    if remarks.is_empty() {
        return Ok(());
    }
    let fields: Vec<Field> = remarks.into_iter().map(|(label, text)| Field::new(label, text)).collect();
    draw_fields(screen, &fields, 2, false)?;
    screen.gap()
}

pub(super) fn results_table(run: &Run, results: &[CaseResult]) -> Table {
    let scorers: Vec<&String> = run.summary.overall.scorers.keys().collect();
    let columns: Vec<&String> =
        results.iter().map(|it| it.columns.keys().collect()).max_by_key(Vec::len).unwrap_or_default();
    let titles = scorers.iter().chain(&columns).map(|title| title.as_str());
    let mut table =
        Table::new(["case", "status", "difficulty", "output"].into_iter().chain(titles).chain(["latency"]));
    let is_timed = results.iter().any(|result| result.latency_ms >= Some(1.0));
    for result in results {
        let cell_of =
            |value: Option<&value::Value>| Cell::prose(value.map(value::display).unwrap_or_default());
        let mut row = vec![
            Cell::prose(result_name(&result.case.id, result.repeat, run.info.repeat)),
            Cell::toned(result.status().as_str(), result.status()),
            cell_of(result.case.metadata.get("difficulty")),
            Cell::prose(
                result.error.as_ref().map_or_else(|| details::gist(&result.output), |it| it.message.clone()),
            ),
        ];
        let score = |name: &&String| result.scores.iter().find(|score| score.name == **name);
        row.extend(scorers.iter().map(score).map(Cell::of_score));
        row.extend(columns.iter().map(|title| cell_of(result.columns.get(*title))));
        row.push(if is_timed { or_unknown(result.latency_ms, duration).into() } else { Cell::default() });
        table.rows.push(row);
    }
    table.trimmed()
}

fn draw_result(screen: &mut Screen, run: &Run, result: &CaseResult, detail: Detail) -> io::Result<()> {
    let (status, full) = (result.status(), detail == Detail::Full);
    let name = result_name(&result.case.id, result.repeat, run.info.repeat);
    screen.line(&[
        (Tone::Plain, "  "),
        (status.into(), status.as_str()),
        (Tone::Plain, " "),
        (Tone::Strong, &name),
    ])?;
    draw_fields(screen, &details::result_fields(result), 4, full)?;
    if detail >= Detail::Show {
        details::draw_traces(screen, &result.traces, 4, full)?;
    }
    screen.gap()
}

fn draw_comparison(screen: &mut Screen, compared: &Compared, detail: Detail) -> io::Result<()> {
    let comparison = &compared.comparison;
    screen.line(&[
        (Tone::Strong, &compared.title()),
        (Tone::Dim, &format!("  {}", count(comparison.pairs, "paired case"))),
    ])?;
    for line in textwrap::wrap(&compared.headline, screen.width - 2) {
        screen.line(&[(Tone::Plain, "  "), (comparison.verdict.into(), &line)])?;
    }
    screen.gap()?;
    // On a narrow screen, the verdicts matter more than the figures behind them.
    let spared: &[&str] = if screen.width < 96 { &["p", "adjusted"] } else { &[] };
    draw_table(screen, &figures::differences(comparison, true, true).without(spared))?;
    draw_remarks(screen, figures::comparison_remarks(comparison))?;
    let shown = if detail == Detail::Full { usize::MAX } else { detail.limits().1.max(5) };
    for (flip, outputs) in comparison.flips.worst.iter().zip(&compared.flip_outputs).take(shown) {
        let change = format!("  {} {} → {}", flip.scorer, decimal(flip.before), decimal(flip.after));
        screen.line(&[(Tone::Bad, "  worse "), (Tone::Strong, &flip.case_id), (Tone::Dim, &change)])?;
        draw_fields(screen, &details::flip_fields(outputs), 4, detail == Detail::Full)?;
        screen.gap()?;
    }
    Ok(())
}
