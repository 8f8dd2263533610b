//! `evalstand dataset summary` and `evalstand dataset add`.

use std::collections::BTreeMap;
use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use evalstand::Exit;
use evalstand::internal::report::{Cell, Screen, Table, Tone, count};
use evalstand::internal::workflows::{AddedFailures, add_failures, case_to_add};
use evalstand_core::value::{self, Object, Value};
use evalstand_core::{Case, suggest};
use evalstand_dataset::{Columns, Duplicate, Interface, Summary, criteria_list};
use evalstand_history::store::{Store, VARIANT, Which};
use serde_json::json;

use super::flags::HistoryFlags;
use crate::output::{self, Error, PlainFormat, Result};

/// How many faults of one kind a screen shows. JSON has them all.
const SHOWN: usize = 10;

#[derive(Subcommand)]
pub enum Dataset {
    /// Count the cases of a file, and find duplicates
    #[command(after_help = "Example:\n  evalstand dataset summary golden.csv")]
    Summary {
        /// Only the cases of this category
        #[arg(long, value_name = "NAME")]
        category: Option<String>,
        #[command(flatten)]
        file: FileFlags,
    },
    Add(Box<Add>),
    Generate(Box<super::generate::Generate>),
}

#[derive(Args)]
pub struct FileFlags {
    /// A .csv, .tsv, .xlsx, .json, .jsonl, .yaml or .parquet file
    file: PathBuf,
    #[command(flatten)]
    reading: ReadingFlags,
    /// What to print
    #[arg(long, value_enum, default_value_t, value_name = "FORMAT")]
    output: PlainFormat,
}

#[derive(Args, Default, PartialEq)]
pub struct ReadingFlags {
    /// The column of ids, if it has no usual name
    #[arg(long, value_name = "NAME")]
    id_column: Option<String>,
    /// The column of inputs, if it has no usual name; or a path, such as inputs.question
    #[arg(long, value_name = "NAME")]
    input_column: Option<String>,
    /// The column of reference answers, if it has no usual name
    #[arg(long, value_name = "NAME")]
    expected_column: Option<String>,
    /// Every column of a table that has no header, separated by commas
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    columns: Option<Vec<String>>,
    /// The encoding of a text file that is not UTF-8, such as windows-1252
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
}

/// Append a case to a file, from flags or from a stored run
#[derive(Args)]
#[command(
    allow_negative_numbers = true,
    mut_arg("file", |file| file.help("A .csv, .tsv, .xlsx, .json, .jsonl or .yaml file")),
    after_help = "\
Examples:
  evalstand dataset add golden.csv --input \"May I return a gift?\" --expected Yes --category policy
  evalstand dataset add golden.csv --from last:window --id window-2
  evalstand dataset add golden.csv --from last --failed"
)]
pub struct Add {
    /// Copy this case of a stored run; the other flags replace its parts
    #[arg(long, value_name = "RUN:CASE | RUN")]
    from: Option<String>,
    /// Copy every case that the run in --from failed, but for those that the file has
    #[arg(long, requires = "from", conflicts_with_all = ["id", "input", "expected"])]
    failed: bool,
    /// The case's id [default: the next number]
    #[arg(long)]
    id: Option<String>,
    /// What the task is given
    #[arg(long, value_name = "TEXT", required_unless_present = "from")]
    input: Option<String>,
    /// The reference answer
    #[arg(long, value_name = "TEXT")]
    expected: Option<String>,
    /// The group that its results are reported in
    #[arg(long, value_name = "NAME")]
    category: Option<String>,
    /// Such as easy or hard
    #[arg(long, value_name = "LEVEL")]
    difficulty: Option<String>,
    /// The rubrics that `judge` applies, separated by commas; may be repeated
    #[arg(long, value_name = "NAMES")]
    criteria: Vec<String>,
    /// Any other metadata; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    meta: Vec<String>,
    #[command(flatten)]
    file: FileFlags,
    #[command(flatten)]
    history: HistoryFlags,
}

impl Dataset {
    pub fn execute(self) -> Result {
        match self {
            Self::Summary { category, file } => {
                let dataset = category.into_iter().fold(file.open(), evalstand::Dataset::category);
                let summary = dataset.summary().map_err(refusal)?;
                match file.output {
                    PlainFormat::Terminal => output::draw(|screen| draw(&summary, &file, screen))?,
                    PlainFormat::Json => output::print_json(&summary)?,
                }
            }
            Self::Add(add) => add.execute()?,
            Self::Generate(generate) => return generate.execute(),
        }
        Ok(Exit::Passed)
    }
}

impl FileFlags {
    fn add_failures(&self, store: &Store, run: &str, metadata: &Object) -> Result<()> {
        let (run, file) = (store.find(run)?, self.file.display().to_string());
        let AddedFailures { added, skipped, errors } = add_failures(store, &run, &self.open(), metadata)?;
        let (cases, title) = (count(added.len(), "case"), run.info.title());
        let lines = [
            Some(format!("Added {cases} to {file}, from the failures of {title} ({}).", run.id)),
            (skipped > 0).then(|| format!("Skipped {skipped} that it has already.")),
            (errors > 0).then(|| {
                format!("Left out {errors} that ended in an error; name one as RUN:CASE to add it.")
            }),
        ];
        match self.output {
            PlainFormat::Terminal => output::draw(|screen| {
                lines.iter().flatten().try_for_each(|line| screen.line(&[(Tone::Plain, line)]))
            }),
            PlainFormat::Json => output::print_json(
                &json!({"file": file, "run": run.id, "added": added, "skipped": skipped, "errors": errors}),
            ),
        }
    }

    fn open(&self) -> evalstand::Dataset {
        self.reading.open(&self.file)
    }
}

impl ReadingFlags {
    pub fn open(&self, file: &Path) -> evalstand::Dataset {
        let columns = Columns {
            id: self.id_column.clone(),
            input: self.input_column.clone(),
            expected: self.expected_column.clone(),
            names: self.columns.clone(),
            ..Columns::default()
        };
        evalstand::Dataset::open(file).read_as(columns, self.encoding.clone())
    }
}

impl Add {
    fn execute(self) -> Result<()> {
        let mut case = match self.from.as_ref().filter(|_| !self.failed) {
            Some(from) => stored_case(&self.history.open()?, from)?,
            None => Case::default(),
        };
        case.id = self.id.unwrap_or(case.id);
        case.input = self.input.map_or(case.input, Value::from);
        case.expected = self.expected.map_or(case.expected, Value::from);
        for pair in &self.meta {
            let split = pair.split_once('=').filter(|(key, _)| !key.trim().is_empty());
            let (key, value) =
                split.ok_or_else(|| format!("--meta: expected KEY=VALUE, but found `{pair}`"))?;
            case.metadata.insert(key.trim().into(), value.into());
        }
        for (key, given) in [("category", self.category), ("difficulty", self.difficulty)] {
            case.metadata.extend(given.map(|name| (key.into(), name.into())));
        }
        if !self.criteria.is_empty() {
            let names = criteria_list(&self.criteria.join(",").into()).map_err(refusal)?;
            case.metadata.insert("criteria".into(), names.into());
        }
        if let Some(run) = self.from.filter(|_| self.failed) {
            return self.file.add_failures(&self.history.open()?, &run, &case.metadata);
        }
        let (id, file) = (self.file.open().add(case).map_err(refusal)?, self.file.file.display());
        match self.file.output {
            PlainFormat::Terminal => output::draw(|screen| {
                screen.line(&[(Tone::Plain, &format!("Added the case `{id}` to {file}."))])
            }),
            PlainFormat::Json => output::print_json(&json!({"id": id, "file": file.to_string()})),
        }
    }
}

fn refusal(error: evalstand_dataset::Error) -> Error {
    error.shown_in(Interface::CommandLine).to_string().into()
}

fn stored_case(store: &Store, from: &str) -> Result<Case> {
    let start = if from.starts_with(VARIANT) { VARIANT.len() } else { 0 };
    let (run, id) = from[start..]
        .split_once(':')
        .map(|(run, id)| (&from[..start + run.len()], id))
        .ok_or_else(|| format!("--from: expected RUN:CASE, such as last:window, but found `{from}`; --failed adds a run's failures"))?;
    let (run, mut others) = (store.find(run)?, Vec::new());
    let found = store.visit(&run, Which::All, |result| {
        if result.case.id == id {
            return ControlFlow::Break(result);
        }
        others.push(result.case.id.clone());
        ControlFlow::Continue(())
    })?;
    let result = found.ok_or_else(|| {
        others.dedup();
        let hint = suggest::hint(id, others.iter().map(String::as_str));
        format!("run {} has no case `{id}`; {}", run.id, console::truncate_str(&hint, 300, "…"))
    })?;
    Ok(case_to_add(&result))
}

fn draw(summary: &Summary, flags: &FileFlags, screen: &mut Screen) -> io::Result<()> {
    let totals =
        format!("  {}, {} with an expected value", count(summary.total, "case"), summary.with_expected);
    let written = summary.model_written;
    let totals = if written > 0 { format!("{totals}, {written} model-written") } else { totals };
    screen.line(&[(Tone::Strong, &flags.file.display().to_string()), (Tone::Plain, &totals)])?;
    draw_counts("category", &summary.categories, summary.without_category, screen)?;
    draw_counts("difficulty", &summary.difficulties, summary.without_difficulty, screen)?;
    draw_duplicates("Duplicate ids, which stop a run", &summary.duplicate_ids, screen)?;
    draw_duplicates("Duplicate inputs", &summary.duplicate_inputs, screen)?;
    if !summary.rows_without_input.is_empty() {
        screen.gap()?;
        let lines = format!(": {}", numbers(&summary.rows_without_input));
        screen.line(&[(Tone::Warning, "Lines with no input, which stop a run"), (Tone::Plain, &lines)])?;
    }
    for hint in &summary.hints {
        screen.gap()?;
        screen.line(&[(Tone::Plain, hint)])?;
    }
    Ok(())
}

fn draw_counts(
    title: &str,
    counts: &BTreeMap<String, usize>,
    without: usize,
    screen: &mut Screen,
) -> io::Result<()> {
    if counts.is_empty() {
        return Ok(());
    }
    let mut counts: Vec<(&String, &usize)> = counts.iter().collect();
    counts.sort_by_key(|(_, cases)| std::cmp::Reverse(**cases));
    let mut table = Table::new([title, "cases"]);
    table
        .rows
        .extend(counts.into_iter().map(|(name, cases)| vec![Cell::prose(name), cases.to_string().into()]));
    table
        .rows
        .extend((without > 0).then(|| vec![Cell::toned("(none)", Tone::Dim), without.to_string().into()]));
    screen.gap()?;
    table.draw(screen, 2)
}

fn draw_duplicates(title: &str, duplicates: &[Duplicate], screen: &mut Screen) -> io::Result<()> {
    if duplicates.is_empty() {
        return Ok(());
    }
    let mut table = Table::new(["value", "lines"]);
    let row = |duplicate: &Duplicate| {
        vec![Cell::prose(value::display(&duplicate.value)), numbers(&duplicate.lines).into()]
    };
    table.rows.extend(duplicates.iter().take(SHOWN).map(row));
    table.rows.extend(rest(duplicates.len()).map(|rest| vec![Cell::toned(rest, Tone::Dim), Cell::default()]));
    screen.gap()?;
    screen.line(&[(Tone::Warning, title)])?;
    table.draw(screen, 2)
}

fn numbers(lines: &[usize]) -> String {
    lines.iter().take(SHOWN).map(ToString::to_string).chain(rest(lines.len())).collect::<Vec<_>>().join(", ")
}

fn rest(total: usize) -> Option<String> {
    (total > SHOWN).then(|| format!("and {} more", total - SHOWN))
}
