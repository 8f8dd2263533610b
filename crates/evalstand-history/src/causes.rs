//! The groups of a stored run's failures, set against its baseline, and the cases that they pick for a new run.

use std::collections::HashSet;
use std::path::Path;

use evalstand_core::Case;
use evalstand_core::baseline::choose;
use evalstand_core::causes::Group;
use evalstand_core::picks::{Found, Picks};
use evalstand_core::wording::pasteable;
use evalstand_project as project;
use evalstand_project::language::Language;
use evalstand_project::settings::Settings;

use crate::baseline::{Baseline, Reference, require_complete, require_plain};
use crate::store::{Result, Run, Store};

/// What a run's groups are set against.
pub enum Before {
    /// A stored run, whose causes are known.
    Run(Box<Run>),
    /// A file, which says only which cases went wrong.
    File(Box<Baseline>),
}

impl Before {
    /// The baseline that the gate of `run` used, if it is still to be had.
    pub fn of_gate(store: &Store, run: &Run, settings: &Settings) -> Option<Self> {
        let id = &run.verdict.as_ref()?.baseline.as_ref()?.before_run;
        store.find(id).ok().map(|before| Self::Run(before.into())).or_else(|| {
            let held = Reference::parse(run.info.gate.baseline.as_ref()?, &settings.root).load(&settings.db);
            held.ok()?.into_iter().find(|it| it.run_id == *id).map(|it| Self::File(it.into()))
        })
    }

    /// What the user's `text` holds for `run`. `last` is the latest whole run before it.
    pub fn named(text: &str, store: &Store, run: &Run) -> std::result::Result<Option<Self>, String> {
        let before = match Reference::parse(text, Path::new("")) {
            file @ Reference::File(_) => {
                let held = file.load(Path::new(""))?;
                let Some(held) = choose(&held, &run.info.eval, run.info.variant.as_deref()) else {
                    return Ok(None);
                };
                let stored = store.find(&held.run_id).map(|it| Self::Run(it.into()));
                return Ok(Some(stored.unwrap_or_else(|_| Self::File(held.clone().into()))));
            }
            Reference::Last => store.whole_before(run)?,
            named => Some(named.find(store)?).filter(|it| it.info.eval == run.info.eval),
        };
        before.iter().try_for_each(|it| require_plain(it).and(require_complete(it)))?;
        Ok(before.map(|it| Self::Run(it.into())))
    }

    /// The id of its run.
    pub fn id(&self) -> &str {
        match self {
            Self::Run(run) => &run.id,
            Self::File(baseline) => &baseline.run_id,
        }
    }
}

impl Store {
    /// The groups of `run`, the largest first, each with the command that runs it again.
    pub fn groups(&self, run: &Run, before: Option<&Before>, settings: &Settings) -> Result<Vec<Group>> {
        let mut groups = self.grouping(run)?.finish();
        match before.filter(|_| !groups.is_empty()) {
            Some(Before::Run(before)) => {
                // A case that did not run again has not been mended.
                let (is_whole, mut ran) = (run.is_complete() && !run.info.partial, HashSet::<String>::new());
                if !is_whole {
                    self.each_case(run, |_, id, _| _ = ran.insert(Case::pairing_key(id).into()))?;
                }
                let counts = |id: &str| is_whole || ran.contains(&*Case::pairing_key(id));
                self.grouping(before)?.serve_as_baseline(&mut groups, counts);
            }
            Some(Before::File(before)) => {
                let wrong = before.tally.cases.values().filter(|it| it.counts.failed + it.counts.errors > 0);
                let wrong: HashSet<_> = wrong.map(|case| Case::pairing_key(&case.id)).collect();
                for group in &mut groups {
                    let known =
                        group.cases.iter().filter(|id| wrong.contains(&Case::pairing_key(id))).count();
                    group.set_baseline(known);
                }
            }
            None => {}
        }
        if let Some(mut command) = rerun(run, settings).filter(|_| self.is_saved()) {
            // With fewer repeats a flaky case would pass for mended.
            let repeat = self.invocation_of(run)?.and_then(|it| it.repeat);
            command.extend(repeat.map(|repeat| format!(" --repeat {repeat}")));
            groups
                .iter_mut()
                .for_each(|it| it.rerun = Some(format!("{command} --cause {}:{}", run.id, it.key)));
        }
        Ok(groups)
    }

    /// The same, against the baseline that the gate of `run` used.
    pub fn groups_against_gate(&self, run: &Run, settings: &Settings) -> Result<Vec<Group>> {
        self.groups(run, Before::of_gate(self, run, settings).as_ref(), settings)
    }

    /// The runs of the latest command, in the order they began. Only `evalstand run` records which those are;
    /// of pytest's and imported ones, they are the newest runs back to where an eval comes again.
    pub fn latest_runs(&self) -> Result<Vec<Run>> {
        const MOST: usize = 200;
        let last = self.find("last")?;
        let mut runs = match self.invocation_of(&last)? {
            Some(invocation) => self.runs_of(&invocation)?,
            None if !is_of_eval_file(&last) => vec![last],
            None => {
                let (mut runs, mut seen) = (Vec::new(), HashSet::new());
                for run in self.runs(None, MOST)? {
                    let is_alike = is_of_eval_file(&run) && run.checkout == last.checkout;
                    if !is_alike || !seen.insert(run.info.key()) || self.fingerprint(&run)?.is_some() {
                        break;
                    }
                    runs.push(run);
                }
                runs
            }
        };
        runs.sort_by_key(|run| run.key);
        Ok(runs)
    }

    /// The files that the latest `evalstand run` could not load, unless the last run is of another command.
    pub fn latest_unloaded(&self) -> Result<Vec<String>> {
        let is_of_run = self.invocation_of(&self.find("last")?)?.is_some();
        let latest = self.invocations()?.into_iter().next().filter(|_| is_of_run);
        Ok(latest.map(|it| it.unloaded).unwrap_or_default())
    }

    /// The latest whole run of the eval and variant of `run` before it.
    pub fn whole_before(&self, run: &Run) -> Result<Option<Run>> {
        self.latest(Some(&run.info.eval), |it| {
            it.key < run.key && it.is_complete() && !it.info.partial && it.info.variant == run.info.variant
        })
    }
}

fn is_of_eval_file(run: &Run) -> bool {
    Language::of(run.info.file.as_ref()).is_some()
}

/// ` --db PATH` unless the history is the project's own, which a command finds anyway.
pub fn db_flag(settings: &Settings) -> Option<String> {
    if settings.db == Settings::default_db(&settings.root) {
        return Some(String::new());
    }
    Some(format!(" --db {}", path_word(&settings.db, settings)?))
}

fn path_word(path: &Path, settings: &Settings) -> Option<String> {
    let path = project::relative(path, &settings.working_folder);
    pasteable(&if path.starts_with('-') { format!("./{path}") } else { path })
}

/// The start of a command that runs cases of `run` again. It names no case, so no id can break it.
fn rerun(run: &Run, settings: &Settings) -> Option<String> {
    let file =
        Some(settings.root.join(&run.info.file)).filter(|file| is_of_eval_file(run) && file.is_file())?;
    let file = path_word(&file, settings).map(|word| format!(" {word}")).unwrap_or_default();
    let varied = run.info.varied.as_ref().map(|it| format!(" --vary {} --seed {}", it.kind, it.seed));
    Some(format!("evalstand run{file}{}{}", db_flag(settings)?, varied.unwrap_or_default()))
}

/// Asks history which cases `--failed` or `--cause` stand for. That is done once, before the run changes the answer.
pub fn find_picks(settings: &mut Settings) -> std::result::Result<(), String> {
    if !settings.picks.needs_history() {
        return Ok(());
    }
    let (store, flags) = (Store::read(&settings.db)?, settings.picks.flags());
    if settings.gate.require_improvement {
        return Err(format!(
            "{flags}: cases that were picked for failing improve by chance alone; \
             use --require-improvement on a whole run"
        ));
    }
    let mut failing = match &settings.picks.cause {
        Some(_) if settings.picks.failed => {
            return Err("--cause picks among the failures; leave out --failed".into());
        }
        Some(cause) => vec![cases_of_cause(cause, &store).map_err(|reason| format!("--cause: {reason}"))?],
        None => store.still_failing()?,
    };
    let is_wanted = |run: &Run| run.info.varied.as_ref().is_none_or(|it| settings.vary.contains(&it.kind));
    failing.retain(|(run, _)| is_wanted(run));
    if failing.is_empty() {
        return Err(format!(
            "{flags} selects no case, since history has none that failed when it last ran; \
             `evalstand run` runs them all"
        ));
    }
    for (run, ids) in failing {
        let variant = run.info.varied.map_or(run.info.variant, |varied| varied.of);
        settings
            .picks
            .found
            .entry(run.info.eval)
            .or_default()
            .push(Found { variant, cases: Picks::spelled(ids) });
    }
    Ok(())
}

fn cases_of_cause(cause: &str, store: &Store) -> std::result::Result<(Run, Vec<String>), String> {
    let (run, key) = cause.rsplit_once(':').ok_or("expected RUN:KEY, as `evalstand failures` prints it")?;
    let run = store.find(run)?;
    match store.grouping(&run)?.finish().into_iter().find(|group| group.key == key) {
        Some(group) => Ok((run, group.cases)),
        None => Err(format!("run {0} has no cause `{key}`; `evalstand failures {0}` lists them", run.id)),
    }
}
