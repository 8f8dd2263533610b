//! The runs that `--vary` adds to a plain [`RunPlan`], and their cases.

use std::sync::Arc;

use evalstand_core::Case;
use evalstand_core::vary::{Change, Kind, RESISTS_INJECTION, Varied};
use evalstand_project::settings::Settings;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::RunPlan;

impl RunPlan {
    /// The run, and then one on the same units for each kind that the settings vary.
    pub fn with_varied(mut self, settings: &Settings) -> Vec<Self> {
        self.info.has_varied = !settings.vary.is_empty();
        let varied = settings.vary.iter().map(|&kind| {
            let varied = Varied { kind, seed: settings.seed, of: self.info.variant.clone() };
            let mut run = Self { given: Arc::default(), ..self.clone() };
            run.info.scorer_names.extend((kind == Kind::Injection).then(|| RESISTS_INJECTION.into()));
            (run.info.variant, run.info.has_varied) = (Some(varied.variant()), false);
            (run.key, run.info.varied) = (run.info.key(), Some(varied));
            run
        });
        let mut runs: Vec<Self> = varied.collect();
        runs.insert(0, self);
        runs
    }

    /// The case at `position` as this run has it. In a varied run, also what was changed, or why nothing was.
    pub fn case(&self, position: usize) -> (Arc<Case>, Option<Result<Change, String>>) {
        let mut case = self.eval.cases.get(position);
        let change = self.info.varied.as_ref().map(|varied| varied.apply(Arc::make_mut(&mut case)));
        (case, change)
    }

    /// Changes when any case of the run does.
    pub fn cases_digest(&self) -> u64 {
        let plain = self.eval.cases.digest();
        self.info.varied.as_ref().map_or(plain, |varied| xxh3_64_with_seed(&plain.to_le_bytes(), varied.seed))
    }
}
