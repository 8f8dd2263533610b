//! `evalstand baseline save`.

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use evalstand::internal::report::{Detail, count};
use evalstand::internal::workflows::gates::{is_selected, selection_of};
use evalstand::{Exit, Report, Run};
use evalstand_core::baseline::{Baseline as Held, is_baseline, to_text};
use evalstand_core::wording::shell_word;
use evalstand_history::baseline::{Reference, baseline_of, require_plain};
use evalstand_history::store::Store;
use evalstand_project::settings::Settings;
use serde::Serialize;

use super::flags::{self, ExecutionFlags, ModelFlags, ProgressFlags, SelectionFlags};
use crate::output::{self, ReportFlags, Result};
use crate::supervisor::Work;

#[derive(Subcommand)]
pub enum Baseline {
    Save(Box<Save>),
}

/// Measure every eval until its scores are steady, and write them to a small text file, to commit
#[derive(Args, Serialize)]
#[command(
    allow_negative_numbers = true,
    mut_args(|flag| match flag.get_id().as_str() {
        "max_failures" | "vary" | "case" | "category" | "failed" | "cause" => flag.hide(true),
        _ => flag,
    }),
    after_help = "Example:\n  evalstand baseline save --to baseline.json\n  evalstand run --baseline baseline.json"
)]
pub struct Save {
    /// Eval files or folders to measure [default: the working folder]. Or one stored run, to write as it is:
    /// an id, the start of one, `last`, or `variant:NAME` for that variant's last
    #[arg(value_name = "PATHS | RUN")]
    #[serde(skip)]
    sources: Vec<PathBuf>,
    /// The file to write
    #[arg(long, value_name = "PATH")]
    #[serde(skip)]
    to: PathBuf,
    /// Run each case at most N times [default: 10]
    #[arg(long, value_name = "N")]
    settle: Option<String>,
    /// Tolerate errors in this share of the results [default: 0]
    #[arg(long, value_name = "X")]
    max_error_rate: Option<String>,
    #[command(flatten)]
    #[serde(skip)]
    progress: ProgressFlags,
    #[command(flatten)]
    #[serde(flatten)]
    selection: SelectionFlags,
    #[command(flatten)]
    #[serde(flatten)]
    execution: ExecutionFlags,
    #[command(flatten)]
    #[serde(flatten)]
    models: ModelFlags,
}

impl Baseline {
    pub fn execute(self, python: Option<PathBuf>) -> Result {
        let Self::Save(save) = self;
        let settings = flags::settings(&save)?;
        if !settings.picks.is_empty() {
            let flags = settings.picks.flags();
            return Err(format!("a baseline holds whole evals; leave out {flags}").into());
        }
        check_replaceable(&save.to)?;
        match save.stored_run() {
            Some(run) => save.write_stored(&run, &settings),
            None => save.measure(settings, python),
        }
    }
}

impl Save {
    fn stored_run(&self) -> Option<Reference> {
        let [only] = &self.sources[..] else { return None };
        let reference = Reference::parse(only.to_str().filter(|_| !only.exists())?, Path::new(""));
        Some(reference).filter(|it| !matches!(it, Reference::File(_)))
    }

    fn write_stored(&self, reference: &Reference, settings: &Settings) -> Result {
        let store = self.execution.open_with(settings)?;
        let run = match reference {
            Reference::Last => store.latest(None, |it| it.info.varied.is_none())?,
            _ => None,
        };
        let run = run.map_or_else(|| reference.find(&store), Ok)?;
        require_plain(&run)?;
        if let Some(finding) = run.info.gate.under(&settings.gate).judge_errors(&run.summary.overall).first()
        {
            let (id, cause) = (&run.id, &finding.message);
            return Err(
                format!("run {id} cannot be a baseline: {cause}; mend the eval and run it again").into()
            );
        }
        let is_alone = |held: &[Held]| held.iter().filter(|it| it.eval == run.info.eval).count() == 1;
        self.write(std::slice::from_ref(&run), &store, |it, held| it.eval == run.info.eval && is_alone(held))
    }

    fn measure(&self, settings: Settings, python: Option<PathBuf>) -> Result {
        let gate = settings.gate.without_quality();
        let settings = Settings {
            for_baseline: true,
            gate,
            max_failures: None,
            shard: None,
            vary: Vec::new(),
            ..settings.without_early_ends()
        };
        let _room = crate::progress::make_room(!self.progress.quiet);
        let mut work = Work::find(&self.sources, settings, python)?;
        let mut report: Report = work.record(!self.progress.quiet)?;
        if report.exit() != Exit::Passed {
            report.notes.push(format!(
                "No baseline was written to {}; that takes a whole run of this command.",
                self.to.display()
            ));
            return ReportFlags::default().deliver(&report, Detail::Quiet);
        }
        report.exit_code = None;
        ReportFlags::default().deliver(&report, Detail::Figures)?;
        let selection = selection_of(work.settings(), false);
        self.write(&report.runs, &report.store, |it, _| is_selected(it, &selection))
    }

    /// Whatever else the file holds stays, unless it `is_outdated`.
    fn write(&self, runs: &[Run], store: &Store, is_outdated: impl Fn(&Held, &[Held]) -> bool) -> Result {
        let mut baselines =
            runs.iter().map(|run| baseline_of(store, run)).collect::<std::result::Result<Vec<_>, _>>()?;
        let held = Reference::File(self.to.clone()).load(Path::new("")).unwrap_or_default();
        let is_saved =
            |it: &Held| runs.iter().any(|run| run.info.eval == it.eval && run.info.variant == it.variant);
        let (dropped, kept): (Vec<_>, Vec<_>) =
            held.iter().filter(|it| !is_saved(it)).partition(|it| is_outdated(it, &held));
        baselines.extend(kept.iter().copied().cloned());
        output::write_file(&self.to, |out| out.write_all(to_text(&baselines).as_bytes()))?;
        if runs.iter().any(|run| run.info.partial || run.summary.overall.counts.errors > 0) {
            output::say(
                "Cases that were left out or ended in an error will be judged as if there were no baseline.",
            );
        }
        if let [run] = runs
            && kept.iter().all(|it| it.eval != run.info.eval)
            && let Some(variant) = &run.info.variant
        {
            output::say(&format!(
                "Every variant that runs is compared with `{variant}`. Choose those to gate with -k."
            ));
        }
        let to = shell_word(&self.to.display().to_string());
        let saved = runs.iter().zip(&baselines).map(|(run, Held { tally, .. })| {
            let repeats = tally.cases.values().map(|case| case.counts.total()).max().unwrap_or_default();
            let reused =
                run.info.reuses.as_ref().filter(|_| repeats > run.info.repeat).map(|id| format!(" and {id}"));
            let (cases, repeats) = (count(tally.cases.len(), "case"), count(repeats, "repeat"));
            format!(
                "Saved {}: {cases}, {repeats}, from run {}{}.",
                run.info.title(),
                run.id,
                reused.unwrap_or_default()
            )
        });
        let others = [("Kept", kept), ("Dropped", dropped)].into_iter();
        let others =
            others.flat_map(|(word, all)| all.into_iter().map(move |it| format!("{word} {}.", it.title())));
        let next_step = format!("Commit {to}, and gate with `evalstand run --baseline {to}`.");
        let lines: Vec<String> = saved.chain(others).chain([next_step]).collect();
        output::draw(|screen| lines.iter().try_for_each(|line| screen.line(&[(Default::default(), line)])))?;
        Ok(Exit::Passed)
    }
}

/// A slip of the hand must not replace the golden dataset that lies beside the baseline.
fn check_replaceable(path: &Path) -> Result<()> {
    if path.is_file()
        && !evalstand_dataset::read_text(path).is_ok_and(|text| text.trim().is_empty() || is_baseline(&text))
    {
        return Err(
            format!("{} is not a baseline, and was left alone; choose another path", path.display()).into()
        );
    }
    Ok(())
}
