//! Tells which servers and programs may run the working tree's code for the task of an earlier commit.

mod programs;
mod servers;

pub(crate) use self::programs::{doubt_about_program, doubt_about_script};
pub(crate) use self::servers::{is_on_this_machine, server_check};

/// Why a run ends whose task did `deed`.
pub(crate) fn refusal(deed: &str) -> String {
    format!(
        "its task {deed}, which may run the present code; compare with a file from `evalstand baseline save`"
    )
}
