//! Bytes to text and back: UTF-8, unless a byte-order mark or the user says otherwise.

use std::fs;
use std::io::{BufRead, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::decoder::Decoder;
use crate::error::{ErrorKind, Place, Result};
use crate::limits;

/// UTF-8 that is yet to be checked.
pub(crate) type Decoded = Box<dyn BufRead + Send>;

/// Reads a whole text file, without its byte-order mark. Invalid bytes are an error that names the line.
pub fn read_text(path: impl AsRef<Path>) -> Result<String> {
    let place = Place::file(path.as_ref());
    let file = fs::File::open(path).map_err(|error| place.error(error))?;
    whole(decoded(file, UTF_8), &place)
}

/// The same with each line ended by LF, for a file whose meaning must not depend on its editor.
pub fn read_lines(path: impl AsRef<Path>) -> Result<String> {
    Ok(read_text(path)?.replace("\r\n", "\n").replace('\r', "\n"))
}

pub(crate) fn decoded(input: impl Read + Send + 'static, encoding: &'static Encoding) -> Decoded {
    Box::new(Decoder::new(Box::new(input), encoding))
}

pub(crate) fn whole(mut input: impl Read, place: &Place) -> Result<String> {
    let mut bytes = Vec::new();
    input.read_to_end(&mut bytes).map_err(|error| place.error(error))?;
    String::from_utf8(bytes).map_err(|error| {
        let through_fault = String::from_utf8_lossy(&error.as_bytes()[..=error.utf8_error().valid_up_to()]);
        place.at(split_lines(&through_fault).count()).error(ErrorKind::NotText)
    })
}

/// `text` in the encoding of `original`, with the same byte-order mark.
pub(crate) fn encode_like(original: &[u8], encoding: &'static Encoding, text: &str) -> Vec<u8> {
    let (encoding, mark) = Encoding::for_bom(original).unwrap_or((encoding, 0));
    let mut bytes = original[..mark].to_vec();
    if encoding != UTF_16BE && encoding != UTF_16LE {
        bytes.extend_from_slice(&encoding.encode(text).0);
    } else {
        let unit_bytes = if encoding == UTF_16BE { u16::to_be_bytes } else { u16::to_le_bytes };
        bytes.extend(text.encode_utf16().flat_map(unit_bytes));
    }
    bytes
}

/// The lines of `text` with their ends, which may be LF, CRLF or CR.
pub(crate) fn split_lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = match memchr::memchr2(b'\n', b'\r', text.as_bytes()) {
            Some(at) if text[at..].starts_with("\r\n") => at + 2,
            Some(at) => at + 1,
            None => text.len(),
        };
        let (line, rest) = text.split_at(end);
        text = rest;
        Some(line).filter(|line| !line.is_empty())
    })
}

/// A line's content and its end.
pub(crate) fn split_end(line: &str) -> (&str, &str) {
    line.split_at(line.trim_end_matches(['\r', '\n']).len())
}

/// The line end that `text` uses first.
pub(crate) fn line_end(text: &str) -> &'static str {
    match split_lines(text).next().map(|line| split_end(line).1) {
        Some("\r\n") => "\r\n",
        Some("\r") => "\r",
        _ => "\n",
    }
}

/// Streams the lines of a file as checked text.
pub(crate) struct Lines {
    input: Decoded,
    place: Place,
    line: Vec<u8>,
    /// The number of the line last returned.
    pub number: usize,
}

impl Lines {
    pub fn new(input: Decoded, place: &Place) -> Self {
        Self { input, place: place.clone(), line: Vec::new(), number: 0 }
    }

    /// The next line, with its end.
    pub fn next(&mut self) -> Result<Option<&str>> {
        self.number += 1;
        self.fill().map_err(|kind| self.place.at(self.number).error(kind))?;
        let line =
            str::from_utf8(&self.line).map_err(|_| self.place.at(self.number).error(ErrorKind::NotText))?;
        Ok(Some(line).filter(|line| !line.is_empty()))
    }

    fn fill(&mut self) -> Result<(), ErrorKind> {
        self.line.clear();
        loop {
            let buffer = self.input.fill_buf()?;
            let end = memchr::memchr2(b'\n', b'\r', buffer);
            if self.line.len() + end.unwrap_or(buffer.len()) > limits::ROW_BYTES {
                return Err(ErrorKind::RowTooLarge);
            }
            let taken = end.map_or(buffer.len(), |at| at + 1);
            self.line.extend_from_slice(&buffer[..taken]);
            self.input.consume(taken);
            if end.is_some() || taken == 0 {
                break;
            }
        }
        if self.line.ends_with(b"\r") && self.input.fill_buf()?.starts_with(b"\n") {
            self.line.push(b'\n');
            self.input.consume(1);
        }
        Ok(())
    }
}
