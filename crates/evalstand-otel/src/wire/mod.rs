//! [`Export`]: the spans in OTLP bytes, which are protobuf, JSON or JSON Lines, with or without gzip.

mod json;
mod protobuf;

use std::io::{self, BufRead, Read};
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use flate2::bufread::MultiGzDecoder;
use memchr::memmem;

use crate::raw::RawSpan;

/// The first key of an export in JSON. A Collector may write logs and metrics to the same file.
const FIRST_KEYS: [&str; 4] = ["resourceSpans", "resource_spans", "resourceLogs", "resourceMetrics"];
/// Tempo's first keys, which other files have too.
const WRAPPERS: [&str; 2] = ["batches", "trace"];
/// How much of a file is read to tell what it is.
const HEAD_BYTES: u64 = 1 << 14;

/// Why bytes are no export.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Holds the limit.
    #[error("it is over the limit of {} MB, once unpacked; send or keep fewer spans together", .0 >> 20)]
    TooLarge(u64),
    /// They could not be read or unpacked.
    #[error("it cannot be read ({0})")]
    Unreadable(#[from] io::Error),
    /// They are broken, or of another format.
    #[error("it is not OTLP, or it is cut short ({0}); export the traces as OTLP, in protobuf or JSON")]
    Broken(String),
}

/// The spans of one or more export requests, not yet decoded.
#[derive(Default)]
pub struct Export<'a> {
    /// In the order in which they came.
    pub spans: Vec<Encoded<'a>>,
    /// The lines of JSON that could not be read.
    pub torn: Vec<Torn>,
}

/// A line that could not be read.
pub struct Torn {
    /// From 1.
    pub line: usize,
    /// What is wrong with it.
    pub cause: String,
    /// The traces that it had spans of, as far as can be told.
    pub trace_ids: Vec<u128>,
}

/// One span's bytes.
pub struct Encoded<'a> {
    /// The trace that it is a part of.
    pub trace_id: u128,
    origin: Arc<Origin>,
    bytes: &'a [u8],
    is_json: bool,
}

struct Origin {
    service: Option<String>,
    recorder: String,
}

impl Encoded<'_> {
    /// The name of the service that made it.
    pub fn service(&self) -> Option<&str> {
        self.origin.service.as_deref()
    }

    /// The span, or what is wrong with it.
    pub fn decode(&self) -> Result<RawSpan<'_>, Error> {
        let span = if self.is_json { json::span(self.bytes) } else { protobuf::span(self.bytes) };
        Ok(RawSpan { trace_id: self.trace_id, recorder: &self.origin.recorder, ..span? })
    }
}

impl<'a> Export<'a> {
    /// Finds the spans in `bytes`, whose format is told from how they begin.
    pub fn of(bytes: &'a [u8]) -> Result<Self, Error> {
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        if !matches!(text.trim_ascii_start().first(), Some(b'{' | b'[')) {
            return protobuf::export(bytes);
        }
        // Protobuf begins with the byte of a line break, and a length that may be that of a bracket.
        let as_protobuf = Some(bytes).filter(|it| it[0] == b'\n').and_then(|it| protobuf::export(it).ok());
        as_protobuf.filter(|export| !export.spans.is_empty()).map_or_else(|| json::export(text), Ok)
    }

    /// The spans of each trace, in the order in which the traces first appear.
    pub fn traces(&self) -> Vec<Vec<&Encoded<'a>>> {
        let (mut traces, mut places) = (Vec::<Vec<_>>::new(), foldhash::HashMap::default());
        for together in self.spans.chunk_by(|a, b| a.trace_id == b.trace_id) {
            let place = *places.entry(together[0].trace_id).or_insert(traces.len());
            traces.resize_with(traces.len().max(place + 1), Vec::new);
            traces[place].extend(together);
        }
        traces
    }
}

fn unpacked<'a>(mut input: impl BufRead + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let is_gzip = input.fill_buf()?.starts_with(&[0x1f, 0x8b]);
    Ok(if is_gzip { Box::new(MultiGzDecoder::new(input)) } else { Box::new(input) })
}

/// All of `input`, out of gzip and UTF-16, unless that is over `limit` bytes. It is likely to have `size`.
pub fn read_unpacked(input: impl BufRead, size: u64, limit: u64) -> Result<Vec<u8>, Error> {
    if size > limit {
        return Err(Error::TooLarge(limit));
    }
    let mut bytes = Vec::with_capacity(size as usize);
    unpacked(input)?.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(Error::TooLarge(limit));
    }
    let is_utf_16 = Encoding::for_bom(&bytes).is_some_and(|(encoding, _)| encoding != UTF_8);
    Ok(if is_utf_16 { UTF_8.decode(&bytes).0.into_owned().into() } else { bytes })
}

/// Whether `input` begins as an export in JSON does, or as one in protobuf that names its service.
pub fn is_export(input: impl BufRead) -> bool {
    let mut head = Vec::new();
    // What was read ahead of a fault is enough to tell by.
    let _ = unpacked(input).and_then(|input| input.take(HEAD_BYTES).read_to_end(&mut head));
    let has = |mark: &str| memmem::find(&head, mark.as_bytes()).is_some();
    let text = UTF_8.decode(&head).0;
    let opened = text.trim_start_matches(|it: char| it.is_whitespace() || "[{".contains(it));
    match opened.strip_prefix('"').and_then(|rest| rest.split_once('"')) {
        Some((key, _)) if FIRST_KEYS.contains(&key) => true,
        Some((key, _)) if WRAPPERS.contains(&key) => {
            has("\"scopeSpans\"") || has("\"instrumentationLibrarySpans\"")
        }
        _ => has("\n\x0cservice.name\x12"),
    }
}

/// An id that is not all there must not join spans that have nothing in common.
fn trace_id(id: Option<u128>) -> Result<u128, Error> {
    id.filter(|id| *id != 0).ok_or_else(|| Error::Broken("a span has no valid trace id".into()))
}

fn id_of(bytes: &[u8]) -> Option<u128> {
    (bytes.len() <= 16).then(|| bytes.iter().fold(0, |id, byte| id << 8 | u128::from(*byte)))
}

fn text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    // The check alone is several times quicker than the lossy conversion.
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into)
}
