//! [`Decoder`]: bytes in any encoding as a stream of UTF-8.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs::{DecoderResult, Encoding};

use crate::error::ErrorKind;

pub(crate) type Input = Box<dyn Read + Send>;

const BUFFER_BYTES: usize = 64 << 10;
/// Stands for what could not be decoded. It is not UTF-8, so whoever checks the text finds it on its line.
const INVALID: u8 = 0xff;

/// The encoding that the web or Python calls `name`.
pub(crate) fn encoding_named(name: &str) -> Result<&'static Encoding, ErrorKind> {
    let dashed = name.to_ascii_lowercase().replace('_', "-").replace("-sig", "").replace("16-", "16");
    let spellings = [name, &dashed, &dashed.replace('-', ""), &dashed.replace("utf", "utf-")];
    let found = spellings.iter().find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()));
    found.ok_or_else(|| ErrorKind::UnknownEncoding(name.into()))
}

/// A byte-order mark overrides the encoding, and is left out.
pub(crate) struct Decoder {
    input: BufReader<Input>,
    /// None once the input has ended.
    decoder: Option<encoding_rs::Decoder>,
    buffer: Box<[u8]>,
    start: usize,
    end: usize,
}

impl Decoder {
    pub fn new(input: Input, encoding: &'static Encoding) -> Self {
        let (input, buffer) = (BufReader::with_capacity(BUFFER_BYTES, input), vec![0; BUFFER_BYTES].into());
        Self { input, decoder: Some(encoding.new_decoder()), buffer, start: 0, end: 0 }
    }
}

impl BufRead for Decoder {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while let Some(decoder) = self.decoder.as_mut().filter(|_| self.start == self.end) {
            let bytes = self.input.fill_buf()?;
            let is_last = bytes.is_empty();
            let (result, read, written) = decoder.decode_to_utf8_without_replacement(
                bytes,
                &mut self.buffer[..BUFFER_BYTES - 1],
                is_last,
            );
            self.input.consume(read);
            (self.start, self.end) = (0, written);
            match result {
                DecoderResult::Malformed(..) => (self.buffer[written], self.end) = (INVALID, written + 1),
                DecoderResult::InputEmpty if is_last => self.decoder = None,
                _ => {}
            }
        }
        Ok(&self.buffer[self.start..self.end])
    }

    fn consume(&mut self, bytes: usize) {
        self.start += bytes;
    }
}

impl Read for Decoder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.fill_buf()?.read(buffer)?;
        self.consume(read);
        Ok(read)
    }
}
