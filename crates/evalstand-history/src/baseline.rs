//! [`Reference`]: what a user names to compare against, and how it is found.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use evalstand_core::baseline::Baseline;
use evalstand_core::baseline::{choose, from_text};
use evalstand_core::event::RunInfo;
use evalstand_core::exit::Exit;
use evalstand_core::tally::Tally;
use evalstand_project as project;
use evalstand_project::settings::Settings;

use crate::store::{Run, RunStatus, Store, VARIANT};

/// How a baseline starts that names a commit.
pub const GIT: &str = "git:";

/// What a user names to compare against.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reference {
    /// Another variant of the same command.
    Variant(String),
    /// A commit, which is run by the same command.
    Commit(String),
    /// The latest complete run.
    Last,
    /// A stored run, by its id or the start of it.
    Run(String),
    /// A baseline file.
    File(PathBuf),
}

impl Reference {
    /// Reads `variant:NAME`, `git:REF`, `last`, a run's id, or a path from `folder`.
    pub fn parse(text: &str, folder: &Path) -> Self {
        let path = folder.join(text);
        match text.strip_prefix(VARIANT) {
            Some(name) => Self::Variant(name.into()),
            None if text.starts_with(GIT) => Self::Commit(text[GIT.len()..].into()),
            None if text == "last" => Self::Last,
            None if path.is_file() || !text.chars().all(|letter| letter.is_ascii_alphanumeric()) => {
                Self::File(path)
            }
            None => Self::Run(text.into()),
        }
    }

    /// The numbers behind the reference, from a file or from the history at `db`.
    pub fn load(&self, db: &Path) -> Result<Vec<Baseline>, String> {
        if let Self::File(path) = self {
            if !path.exists() {
                let path = project::shown(path);
                return Err(format!(
                    "there is no baseline at {path}; `evalstand baseline save --to {path}` writes one"
                ));
            }
            let text = evalstand_dataset::read_text(path).map_err(|error| error.to_string())?;
            return from_text(&text).map_err(|error| format!("{}: {error}", project::shown(path)));
        }
        let store = Store::read(db)?;
        let run = self.find(&store)?;
        require_plain(&run)?;
        Ok(vec![baseline_of(&store, &run)?])
    }

    /// The stored run that the reference names. `last` and a variant name only complete ones.
    pub fn find(&self, store: &Store) -> Result<Run, String> {
        match self {
            Self::Run(id) => Ok(store.find(id)?),
            Self::File(path) => Err(format!("{} is a file, not a run", project::shown(path))),
            Self::Commit(name) => Err(format!(
                "{GIT}{name} must be run, which only `evalstand run` and pytest do; name a baseline file or a run"
            )),
            Self::Variant(name) => store
                .latest(None, |run| {
                    run.is_complete() && !run.info.picked && run.info.variant.as_ref() == Some(name)
                })?
                .ok_or_else(|| format!("no complete run is of a variant `{name}`; see `evalstand history`")),
            Self::Last => store
                .latest(None, |run| {
                    run.is_complete()
                        && run.info.shard.is_none()
                        && run.info.varied.is_none()
                        && run.info.of_commit.is_none()
                        && !run.info.picked
                })?
                .ok_or_else(|| "history has no complete run yet; make one with `evalstand run`".into()),
        }
    }
}

/// The baselines of one command, each of which is read once.
pub struct Baselines {
    root: PathBuf,
    db: PathBuf,
    loaded: BTreeMap<Reference, Vec<Baseline>>,
}

impl Baselines {
    pub fn new(settings: &Settings) -> Self {
        Self { root: settings.root.clone(), db: settings.db.clone(), loaded: BTreeMap::new() }
    }

    pub fn load(&mut self, reference: &Reference) -> Result<&[Baseline], String> {
        if !self.loaded.contains_key(reference) {
            self.loaded.insert(reference.clone(), reference.load(&self.db)?);
        }
        Ok(&self.loaded[reference])
    }

    /// The pinned baseline of `run`, unless it has none or that is a run of the same command.
    pub fn of(&mut self, run: &RunInfo) -> Result<Option<&Baseline>, String> {
        match run.gate.baseline.as_ref().map(|pinned| Reference::parse(pinned, &self.root)) {
            None | Some(Reference::Variant(_) | Reference::Commit(_)) => Ok(None),
            Some(stored) => choose(self.load(&stored)?, &run.eval, run.variant.as_deref())
                .map(Some)
                .ok_or_else(|| "its baseline was replaced while it ran; run it again".into()),
        }
    }

    /// The files that have been read, with what each holds.
    pub fn files(&self) -> impl Iterator<Item = (&Path, &[Baseline])> {
        self.loaded.iter().filter_map(|(reference, held)| match reference {
            Reference::File(path) => Some((path.as_path(), held.as_slice())),
            _ => None,
        })
    }
}

/// Says why `run` cannot be compared, unless it is complete.
pub fn require_complete(run: &Run) -> Result<(), String> {
    if run.status != RunStatus::Completed {
        return Err(format!(
            "run {0} is incomplete, with {1} of {2} results, so it cannot be compared or be a baseline; \
             finish it with `evalstand run --resume {0}`, or run the eval again",
            run.id, run.summary.overall.total, run.info.planned
        ));
    }
    Ok(())
}

/// Says why `run` cannot be a baseline, if its cases were picked.
pub fn require_unpicked(run: &Run) -> Result<(), String> {
    match run.info.picked {
        true => Err(format!(
            "run {} is of picked cases only, so it cannot be a baseline; name a whole run",
            run.id
        )),
        false => Ok(()),
    }
}

/// Says why `run` cannot be a baseline, if its cases were picked or its inputs varied.
pub fn require_plain(run: &Run) -> Result<(), String> {
    require_unpicked(run)?;
    require_whole(run)?;
    run.info.varied.as_ref().map_or(Ok(()), |varied| {
        let (id, kind) = (&run.id, varied.kind);
        Err(format!("run {id} is of --vary {kind}, so it cannot be a baseline; name the plain run"))
    })
}

/// Says why `run` cannot be a baseline, if its own results decided where it ended.
pub fn require_whole(run: &Run) -> Result<(), String> {
    run.info.ended_early.as_ref().map_or(Ok(()), |_| {
        let (id, flag) = (&run.id, if run.info.is_dropped() { "--race" } else { "--quick" });
        Err(format!(
            "run {id} was ended early by {flag}, so it is partial and cannot be a baseline; name a whole run"
        ))
    })
}

/// The numbers of a stored run, which must be complete.
pub fn baseline_of(store: &Store, run: &Run) -> Result<Baseline, String> {
    require_complete(run)?;
    let tally = store.tally(run)?;
    Ok(Baseline {
        eval: run.info.eval.clone(),
        variant: run.info.variant.clone(),
        file: Some(run.info.file.clone()),
        run_id: run.id.clone(),
        commit: run.checkout.commit.clone(),
        tally: agreeing_tally(store, run, &tally).unwrap_or(tally),
    })
}

/// The numbers of the run that `run` reuses, if that did on every case just what `tally` shows. No hash can
/// tell whether a server has changed since, so only agreement lets an earlier run count.
pub fn agreeing_tally(store: &Store, run: &Run, tally: &Tally) -> Option<Tally> {
    let earlier = store.tally(&store.find(run.info.reuses.as_ref()?).ok()?).ok()?;
    tally.joined_if_same(&earlier)
}

/// The id that `last` stands for as the baseline of `coming`. A run of a few cases never stands in
/// for a whole one, or most cases would go uncompared. Nor does one that failed against a baseline, or
/// retrying a red build would turn it green.
pub fn last_of(coming: &RunInfo, settings: &Settings) -> Result<Option<String>, String> {
    let fits = |run: &Run| {
        run.is_complete()
            && run.info.shard.is_none()
            && (run.info.gate.baseline.is_none()
                || run.verdict.as_ref().is_none_or(|it| it.exit_code == Exit::Passed))
            && run.info.ended_early.is_none()
            && run.info.variant == coming.variant
            && run.info.varied.is_none()
            && !run.info.picked
            && (!run.info.partial || (coming.partial && run.info.planned >= coming.planned))
    };
    Ok(Store::read(&settings.db)?.latest(Some(&coming.eval), fits)?.map(|run| run.id))
}
