//! Stores long JSON compressed. Each request of a conversation or an agent repeats the one before, so as
//! plain text a result would grow with the square of its steps.

use std::borrow::Cow;
use std::cell::RefCell;
use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use evalstand_core::Span;
use evalstand_core::causes::failed_tool;
use evalstand_core::value::{self, Value};
use serde::Serialize;
use serde::de::DeserializeOwned;
use zstd::bulk::Compressor;
use zstd::stream::{Encoder, decode_all};

/// Shorter JSON stays plain, which is quicker and can be read with SQL.
const LONGEST_PLAIN: usize = 4096;
/// Past this, a repeat may lie further back than the quick search looks.
const LONGEST_NEAR: usize = 1 << 17;
/// How far back a repeat is found, as a power of two: the most that a decoder takes unasked.
const WINDOW_LOG: u32 = 27;
const LEVEL: i32 = 2;
const START: &str = r#"{"zstd":""#;
const FAILED_TOOL: &str = r#","failed_tool":"#;

/// `value` as JSON: its own, or an object whose first key holds that compressed.
pub(super) fn pack(value: &impl Serialize) -> rusqlite::Result<String> {
    pack_json(super::write::json(value)?)
}

fn pack_json(json: String) -> rusqlite::Result<String> {
    if json.len() <= LONGEST_PLAIN {
        return Ok(json);
    }
    let bytes =
        compress(json.as_bytes()).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?;
    Ok(format!("{START}{}\"}}", BASE64_STANDARD.encode(bytes)))
}

/// Packs the `json` of `spans`, with a second key that names the [`failed_tool`], so that failures are grouped
/// without unpacking.
pub(super) fn pack_spans(json: String, spans: &[Span]) -> rusqlite::Result<String> {
    let mut stored = pack_json(json)?;
    if let Some(call) = stored.starts_with(START).then(|| failed_tool(spans)).flatten() {
        stored.insert_str(stored.len() - 1, &format!("{FAILED_TOOL}{}", Value::from(&*call.name)));
    }
    Ok(stored)
}

/// The name of the [`failed_tool`] in what [`pack_spans`] wrote.
pub(super) fn failed_tool_in(stored: &str) -> io::Result<Option<String>> {
    if let Some((_, rest)) = stored.strip_prefix(START).and_then(|rest| rest.split_once('"')) {
        let name = rest.strip_prefix(FAILED_TOOL).and_then(|name| name.strip_suffix('}'));
        return Ok(name.map(serde_json::from_str).transpose()?);
    }
    if !(stored.contains(r#""kind":"tool""#) && stored.contains(r#""error":""#)) {
        return Ok(None);
    }
    Ok(failed_tool(&unpack::<Vec<Span>>(stored)?).map(|call| call.name.clone()))
}

fn compress(plain: &[u8]) -> io::Result<Vec<u8>> {
    // Setting a compressor up is much of the work for a few kilobytes.
    thread_local!(static NEAR: RefCell<Compressor<'static>> = RefCell::default());
    if plain.len() <= LONGEST_NEAR {
        return NEAR
            .with_borrow_mut(|near| near.set_compression_level(LEVEL).and_then(|()| near.compress(plain)));
    }
    let mut encoder = Encoder::new(Vec::new(), LEVEL)?;
    encoder.set_pledged_src_size(Some(plain.len() as u64))?;
    encoder.long_distance_matching(true)?;
    encoder.window_log(WINDOW_LOG)?;
    encoder.write_all(plain)?;
    encoder.finish()
}

/// Reads what [`pack`] wrote.
pub(super) fn unpack<T: DeserializeOwned>(stored: &str) -> io::Result<T> {
    Ok(value::from_own_json(&unpacked_json(stored)?)?)
}

pub(super) fn unpacked_json(stored: &str) -> io::Result<Cow<'_, str>> {
    let Some((packed, _)) = stored.strip_prefix(START).and_then(|rest| rest.split_once('"')) else {
        return Ok(stored.into());
    };
    let plain = decode_all(&*BASE64_STANDARD.decode(packed).map_err(io::Error::other)?)?;
    Ok(String::from_utf8(plain).map_err(io::Error::other)?.into())
}
