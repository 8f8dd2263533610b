//! `evalstand._native`: conversions between Python and the engine, and the job queue's Python face.
//!
//! Rust's threads never call Python. Every call into Python here happens on a thread that came from it.

mod builtin;
mod cases;
mod command;
mod convert;
mod files;
mod future;
mod host;
mod job;
mod judges;
mod llm;
mod packed;
mod plan;
mod raised;
mod reach;
mod report;
mod review;
mod scope;
mod scores;
mod sdk;
mod session;
mod stats;
mod yaml;

use pyo3::prelude::*;

pyo3::create_exception!(evalstand, Refusal, pyo3::exceptions::PyValueError, "Why nothing was run.");
pyo3::create_exception!(
    evalstand,
    HistoryError,
    pyo3::exceptions::PyOSError,
    "Why the history cannot be used."
);

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::builtin::{Builtin, digest, negate, parse_number, parse_object};
    #[pymodule_export]
    use super::cases::{DatasetFile, to_cases};
    #[pymodule_export]
    use super::command::{Worker, main};
    #[pymodule_export]
    use super::future::{Inbox, Pending};
    #[pymodule_export]
    use super::host::{Engine, Host};
    #[pymodule_export]
    use super::job::Job;
    #[pymodule_export]
    use super::judges::{check, check_rubric, judge, read_rubrics};
    #[pymodule_export]
    use super::llm::{ModelRequest, ModelStream, Serving, scrub, warm_up};
    #[pymodule_export]
    use super::plan::{
        EvalPlan, RunPlan, Settings, check_unique, discover, ignored_line, project_files, setting_flags,
    };
    #[pymodule_export]
    use super::raised::RaiseHook;
    #[pymodule_export]
    use super::reach::ReachHook;
    #[pymodule_export]
    use super::report::{Report, inert};
    #[pymodule_export]
    use super::review::Question;
    #[pymodule_export]
    use super::scope::{Scope, as_json};
    #[pymodule_export]
    use super::scores::check_score;
    #[pymodule_export]
    use super::sdk::{SdkCall, gateway_variables, intercept, stand_in_keys, watches};
    #[pymodule_export]
    use super::session::{Session, fit_to_show};
    #[pymodule_export]
    use super::stats::{classification, cohen_kappa, krippendorff_alpha, paired_classification, paired_test};
    #[pymodule_export]
    use super::yaml::YamlEval;
    #[pymodule_export]
    use super::{HistoryError, Refusal};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(module: &pyo3::Bound<pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        super::command::note_start(module.py())
    }
}
