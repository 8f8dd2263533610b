//! Cuts what is too large to store out of a result that has been scored.

use evalstand_core::CaseResult;
use evalstand_core::value::{self, Value};

/// About how many bytes of one value are stored.
const LIMIT: usize = 4_000_000;
/// What a number, a bracket or a comma counts for.
const SMALL: usize = 4;
/// The type that a stand-in for something cut has. Like any stand-in, it is never scored.
const CUT: &str = "cut value";

pub(crate) fn cut(result: &mut CaseResult) {
    let traces = result.traces.iter_mut().flat_map(|trace| [&mut trace.input, &mut trace.output]);
    let metadata = result.scores.iter_mut().flat_map(|score| score.metadata.values_mut());
    for value in
        [&mut result.output].into_iter().chain(traces).chain(metadata).chain(result.columns.values_mut())
    {
        fit(value, &mut { LIMIT });
    }
    let errors = result.scores.iter_mut().flat_map(|score| &mut score.error);
    for text in errors.chain(result.error.iter_mut().map(|it| &mut it.message)).filter(|it| it.len() > LIMIT)
    {
        *text = shortened(text, LIMIT);
    }
}

/// Keeps the structure, and as much as there is `room` for. Small fields after a large one stay.
fn fit(value: &mut Value, room: &mut usize) {
    const ALWAYS_KEPT: usize = 200;
    *room = room.saturating_sub(SMALL);
    match value {
        Value::String(text) => {
            let (length, kept) = (text.len(), ALWAYS_KEPT.max(*room));
            if length > kept {
                *value = value::opaque(CUT, &shortened(text, kept));
            }
            *room = room.saturating_sub(length);
        }
        Value::Array(items) => {
            let (total, mut kept) = (items.len(), 0);
            while kept < total && *room > 0 {
                fit(&mut items[kept], room);
                kept += 1;
            }
            if kept < total {
                items.truncate(kept);
                items.push(value::opaque(CUT, &format!("[cut: {} of {total} items]", total - kept)));
            }
        }
        Value::Object(fields) => {
            let (total, mut seen) = (fields.len(), 0);
            fields.retain(|key, field| {
                seen += 1;
                let is_kept = *room > 0 || seen <= ALWAYS_KEPT;
                if is_kept {
                    *room = room.saturating_sub(key.len());
                    fit(field, room);
                }
                is_kept
            });
            if fields.len() < total {
                let mark = format!("[cut: {} of {total} fields]", total - fields.len());
                fields.insert("$cut".into(), value::opaque(CUT, &mark));
            }
        }
        _ => {}
    }
}

fn shortened(text: &str, bytes: usize) -> String {
    let kept = &text[..text.floor_char_boundary(bytes)];
    format!("{kept}\n[cut: {} of {} bytes]", text.len() - kept.len(), text.len())
}
