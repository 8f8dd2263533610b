//! [`Scope`]: where Python's prints and spans go.

use evalstand_core::SpanKind;
use evalstand_otel::{RawSpan, Reported};
use pyo3::prelude::*;

use crate::convert::{Any, Text, snapshot, snapshot_object, to_python, value_error};

/// A place in one result's trace tree.
#[pyclass(frozen, subclass, module = "evalstand._native")]
pub struct Scope(pub evalstand::Scope);

#[pymethods]
impl Scope {
    fn print(&self, text: Text) -> bool {
        self.0.print(&text.0)
    }

    fn is_open(&self) -> bool {
        self.0.is_open()
    }

    /// For code in another process, where no `ReachHook` has this scope.
    fn note_reaching_out(&self, deed: String) {
        self.0.note_reaching_out(|| deed);
    }

    #[staticmethod]
    fn check_kind(kind: &Any) -> PyResult<()> {
        kind_of(kind).map(drop)
    }

    fn open(&self, name: Text, input: &Any, kind: &Any) -> PyResult<Self> {
        let (input, kind) = (snapshot(input)?, kind_of(kind)?);
        Ok(Self(self.0.open_with(name.0, |span| (span.input, span.kind) = (input, kind))))
    }

    /// Takes a span of OpenTelemetry's SDK that has ended: the ids of its trace, itself and its parent, the
    /// names of its instrumentation and itself, and when it began and ended.
    fn report(
        &self,
        ids: (u128, u64, u64),
        names: (Text, Text),
        times: (u64, u64),
        error: Option<Text>,
        has_dropped_attributes: bool,
        attributes: &Any,
    ) -> PyResult<()> {
        let attributes = snapshot_object(attributes, "a span's attributes")?;
        let raw = RawSpan {
            trace_id: ids.0,
            id: ids.1,
            parent_id: ids.2,
            has_outside_parent: None,
            recorder: &names.0.0,
            name: names.1.0.into(),
            start_ns: times.0,
            end_ns: times.1,
            error: error.map(|error| error.0.into()),
            has_dropped_attributes,
            attributes: attributes.into_iter().map(|(key, value)| (key.into(), value.into())).collect(),
        };
        self.0.report(Reported::from(raw).in_process());
        Ok(())
    }

    /// Gives a span that has just been closed the length that was measured on another machine.
    fn lasted(&self, seconds: f64) {
        let measured = (seconds * 1e6).round() / 1e3;
        self.0.close(|span| {
            let lateness = (measured - span.duration_ms.unwrap_or_default()).max(0.0);
            (span.start_ms, span.duration_ms) = ((span.start_ms - lateness).max(0.0), Some(measured));
        });
    }

    /// `span` is Python's `trace` object, with whatever the user has put on it.
    fn close(&self, span: &Any, new_input: Option<&Any>, error: Option<Text>) -> PyResult<()> {
        let (input, output) = (new_input.map(snapshot).transpose()?, snapshot(&span.getattr("output")?)?);
        let model = span.getattr("model")?.extract::<Option<Text>>()?.map(|model| model.0);
        let tokens = (span.getattr("input_tokens")?.extract()?, span.getattr("output_tokens")?.extract()?);
        let cost_usd: Option<f64> = span.getattr("cost_usd")?.extract()?;
        if cost_usd.is_some_and(|cost| !(0.0..f64::INFINITY).contains(&cost)) {
            return Err(value_error(
                "a trace's cost_usd must be 0 or more; leave it out where it is unknown",
            ));
        }
        let kind = kind_of(&span.getattr("kind")?)?;
        let attributes = snapshot_object(&span.getattr("attributes")?, "a trace's attributes")?;
        self.0.close(|trace| {
            (trace.kind, trace.attributes) = (kind, attributes);
            trace.input = input.unwrap_or(trace.input.take());
            (trace.output, trace.error) = (output, error.map(|error| error.0));
            (trace.call.model, trace.call.cost_usd) = (model, cost_usd);
            (trace.call.input_tokens, trace.call.output_tokens) = tokens;
        });
        Ok(())
    }
}

fn kind_of(kind: &Any) -> PyResult<SpanKind> {
    serde_json::from_value(snapshot(kind)?).map_err(|_| {
        value_error(format!("a trace's kind is model, tool, retrieval, agent or span, not {kind:?}"))
    })
}

/// The plain data that `value` is stored as.
#[pyfunction]
pub fn as_json<'py>(value: &Any<'py>) -> PyResult<Any<'py>> {
    to_python(value.py(), &snapshot(value)?)
}
