//! Finds the passages that a task had to answer from.

use evalstand_core::scorers::Sample;
use evalstand_core::trace::Wanted;

/// The passages in their order. A task may have retrieved none.
pub(super) fn passages(sample: &Sample, wanted: Wanted) -> Result<Vec<String>, String> {
    sample.trace().context(wanted)?.ok_or_else(|| {
        "not measured: there is no context; put `context` in the case's metadata, \
         or record it as the output of a span of the kind `retrieval`"
            .into()
    })
}
