//! Draws how far people agree with each other ([`Agreement`]) and judges with them ([`Calibrated`]).

use std::collections::BTreeMap;
use std::io;

use evalstand_core::event::Problem;
use evalstand_core::exit::Exit;
use evalstand_core::gate::Finding;
use evalstand_core::standing::Trust;
use evalstand_history::labels::{Agreement, Calibration, Confusion, CriterionAgreement, Item};
use evalstand_history::store::{Store, local_time};
use serde::Serialize;

use super::details::{Field, draw_fields, shown};
use super::figures::{UNKNOWN, cost, count, or_unknown, percent};
use super::review::hanging;
use super::terminal::{draw_remarks, draw_table};
use super::{Cell, Report, Screen, Table, Tone, turns};

/// With more pairs than this, only JSON has their confusion matrices.
const MOST_MATRICES: usize = 3;

/// Draws every criterion.
pub fn draw_agreement(all: &Agreement, screen: &mut Screen) -> io::Result<()> {
    all.criteria.iter().try_for_each(|(name, criterion)| draw_criterion(screen, name, criterion))?;
    all.notes.iter().chain(&all.problems).try_for_each(|note| hanging(screen, "", &[(Tone::Warning, note)]))
}

fn draw_criterion(screen: &mut Screen, name: &str, it: &CriterionAgreement) -> io::Result<()> {
    let alpha = it.alpha.map(|alpha| format!(" · Krippendorff's alpha {alpha:.3}")).unwrap_or_default();
    let (people, items) = (count(it.annotators.len(), "annotator"), count(it.labelled_items, "item"));
    screen.line(&[
        (Tone::Strong, name),
        (Tone::Plain, &format!("  {people} · {} of {items} shared{alpha}", it.items)),
    ])?;
    screen.gap()?;
    let mut table = Table::new(["pair", "n", "kappa (95%)", "", "quadratic (95%)", "exact"]);
    let kappa = |value: Option<f64>, interval: Option<[f64; 2]>| {
        let interval = interval.map(|[low, high]| format!(" ({low:.2}, {high:.2})")).unwrap_or_default();
        value.map_or_else(|| "undefined".into(), |value| format!("{value:.3}{interval}"))
    };
    table.rows.extend(it.pairs.iter().map(|pair| {
        vec![
            Cell::prose(pair.annotators.join(", ")),
            pair.items.to_string().into(),
            kappa(pair.kappa, pair.kappa_ci95).into(),
            Cell::toned(pair.interpretation.unwrap_or_default(), Tone::Strong),
            kappa(pair.kappa_quadratic, pair.kappa_quadratic_ci95).into(),
            percent(pair.exact).into(),
        ]
    }));
    draw_table(screen, &table.trimmed())?;
    for pair in it.pairs.iter().filter(|_| it.pairs.len() <= MOST_MATRICES) {
        draw_confusion(screen, pair.annotators, &pair.confusion)?;
    }
    if !it.disagreements.is_empty() {
        screen.line(&[(Tone::Strong, "  Most disputed")])?;
    }
    for rated in &it.disagreements {
        let noted = rated.labels.iter().filter(|(_, label)| !label.notes.is_empty());
        let notes = noted.map(|(name, label)| Field::new(*name, &label.notes));
        draw_item(screen, &scores_text(&rated.scores()), rated.item, notes.collect())?;
    }
    for note in &it.notes {
        hanging(screen, "  ", &[(Tone::Warning, note)])?;
    }
    if it.notes.is_empty() { Ok(()) } else { screen.gap() }
}

/// What calibrating found. As JSON, it is what `evalstand calibrate` prints.
#[derive(Debug, Default, Serialize)]
pub struct Calibrated {
    /// By criterion.
    pub criteria: BTreeMap<String, Ranking>,
    /// Eval files that failed.
    pub problems: Vec<Problem>,
    /// What the user should know, though it decides nothing.
    pub notes: Vec<String>,
    /// Why the exit code is not 0, the gravest first.
    pub findings: Vec<Finding>,
    /// How the command ends.
    pub exit_code: Exit,
}

/// The judges of one criterion.
#[derive(Debug, Serialize)]
pub struct Ranking {
    /// The one that decides: the best of the candidate models, or the worst of the project's own judges.
    #[serde(flatten)]
    pub deciding: Calibration,
    /// All of them: the sound ones first, then by their error, and then by their price.
    pub judges: Vec<Calibration>,
}

impl Calibrated {
    /// Draws every criterion, and the verdict.
    pub fn draw(&self, screen: &mut Screen) -> io::Result<()> {
        self.criteria.iter().try_for_each(|(name, ranking)| draw_ranking(screen, name, ranking))?;
        self.draw_ending(screen)
    }

    /// Draws the problems and the verdict.
    pub fn draw_ending(&self, screen: &mut Screen) -> io::Result<()> {
        let (problems, notes) = (self.problems.clone(), self.notes.clone());
        let mut ending = Report { problems, notes, ..Report::new(Store::empty()) };
        ending.decide(self.findings.clone());
        ending.draw_ending(screen)
    }
}

fn draw_ranking(
    screen: &mut Screen,
    name: &str,
    Ranking { deciding: it, judges }: &Ranking,
) -> io::Result<()> {
    let about =
        format!("  the judge against people on {}, in rating points", count(it.items, "labelled item"));
    screen.line(&[(Tone::Strong, name), (Tone::Dim, &about)])?;
    screen.gap()?;
    draw_table(screen, &Table::of_calibrations(judges, false))?;
    draw_remarks(screen, calibration_remarks(it))?;
    draw_confusion(screen, ["people", &it.model], &it.confusion)?;
    if !it.misses.is_empty() {
        screen.line(&[(Tone::Strong, "  Worst misses")])?;
    }
    it.misses.iter().try_for_each(|miss| {
        let scores = format!("judge {}, {}", miss.judge, scores_text(&miss.people));
        draw_item(screen, &scores, &miss.item, vec![Field::new("judge", &miss.reasoning)])
    })
}

/// Labelled lines on how far the people agree, and on figures that are undefined.
pub fn calibration_remarks(it: &Calibration) -> Vec<(&'static str, String)> {
    let ceiling = match &it.ceiling {
        None => "unknown, since no item has two people's labels".into(),
        Some(people) => format!(
            "people against each other on {}: error {:.2}, weighted kappa {}{}",
            count(people.items, "item"),
            people.mae,
            or_unknown(people.kappa_quadratic, |kappa| format!("{kappa:.2}")),
            if people.needs_sharper_levels {
                "\nthey do not agree well (plain kappa under 0.6); see `evalstand agreement`"
            } else {
                ""
            }
        ),
    };
    let mut remarks = vec![("ceiling", ceiling)];
    if it.spearman.is_none() {
        remarks.push((
            UNKNOWN,
            "undefined, since the people or the judge gave every item the same rating".into(),
        ));
    }
    remarks
}

impl Table {
    /// One row for each calibration, with its date and criterion if `is_history`.
    pub fn of_calibrations(calibrations: &[Calibration], is_history: bool) -> Self {
        let mut table = Self::new([
            "date",
            "criterion",
            "judge",
            "items",
            "bias",
            "error",
            "Spearman",
            "kappa",
            "cost",
            "",
        ]);
        let figure = |value: Option<f64>| Cell::from(or_unknown(value, |value| format!("{value:.2}")));
        for it in calibrations {
            let of_history = |text: String| if is_history { text } else { String::new() };
            let fault = match it {
                Calibration { drifted: true, .. } => Trust::Drifted.as_str(),
                Calibration { no_better_than_chance: true, .. } => Trust::NoBetterThanChance.as_str(),
                _ => "",
            };
            table.rows.push(vec![
                of_history(local_time(it.calibrated_at)).into(),
                Cell::prose(of_history(it.criterion.clone())),
                Cell::prose(&it.model),
                it.items.to_string().into(),
                format!("{:+.2}", it.bias + 0.0).into(),
                Cell::toned(format!("{:.2}", it.mae), Tone::Strong),
                figure(it.spearman),
                figure(it.kappa_quadratic),
                cost(&it.usage).into(),
                Cell::toned(fault, Tone::Bad),
            ]);
        }
        table.trimmed()
    }
}

fn draw_confusion(screen: &mut Screen, [rows, columns]: [&str; 2], confusion: &Confusion) -> io::Result<()> {
    let levels = || confusion.levels.iter().map(i32::to_string);
    let mut table = Table::new([format!("{rows} ↓  {columns} →")].into_iter().chain(levels()));
    for (row, (level, counts)) in levels().zip(&confusion.counts).enumerate() {
        let cells = counts.iter().enumerate().map(|(column, count)| match count {
            0 => Cell::toned("·", Tone::Dim),
            _ => Cell::toned(count.to_string(), if row == column { Tone::Good } else { Tone::Plain }),
        });
        table.rows.push([Cell { tone: Tone::Dim, ..Cell::prose(level) }].into_iter().chain(cells).collect());
    }
    draw_table(screen, &table)
}

fn draw_item(screen: &mut Screen, scores: &str, item: &Item, more: Vec<Field>) -> io::Result<()> {
    hanging(screen, "  ", &[(Tone::Warning, scores)])?;
    let field = |name: &str, it| Field::new(name, turns::as_text(it).unwrap_or_else(|| shown(it)));
    let mut fields = vec![field("question", &item.question), field("response", &item.response)];
    fields.extend((!item.goal.is_null()).then(|| field("goal", &item.goal)));
    fields.extend(more);
    draw_fields(screen, &fields, 4, false)?;
    screen.gap()
}

fn scores_text(scores: &BTreeMap<String, i32>) -> String {
    scores.iter().map(|(name, score)| format!("{name} {score}")).collect::<Vec<_>>().join(", ")
}
