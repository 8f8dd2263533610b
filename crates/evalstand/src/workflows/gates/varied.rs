//! Sets each run of `--vary` against its plain run, whatever baseline that has.

use evalstand_history::store::VARIANT;
use evalstand_project::settings::Settings;

use super::Placed;

/// Pins the varied ones among `runs`, and returns the others.
pub(super) fn pin<'a, 'b>(
    runs: &'a mut [Placed<'b>],
    settings: &Settings,
) -> Result<&'a mut [Placed<'b>], String> {
    runs.sort_by_key(|it| it.run.varied.is_some());
    let (plain, varied) = runs.split_at_mut(runs.partition_point(|it| it.run.varied.is_none()));
    for Placed { run, .. } in varied {
        let (of, title) = (run.varied.as_ref().and_then(|it| it.of.clone()), run.title());
        let has = |variant: &Option<String>| {
            plain.iter().any(|it| it.run.eval == run.eval && it.run.variant == *variant)
        };
        if has(&run.variant) {
            return Err(format!("--vary: `{title}` is also one of the eval's own variants; rename that"));
        } else if !has(&of) {
            return Err(format!("--vary: `{title}` is compared with its plain run; select that too"));
        } else if let Some(flag) = settings.early_flag() {
            return Err(format!("--vary needs whole runs to compare; leave out {flag}"));
        }
        run.gate.baseline = Some(format!("{VARIANT}{}", of.as_deref().unwrap_or("plain")));
        run.gate.require_improvement = false;
    }
    Ok(plain)
}
