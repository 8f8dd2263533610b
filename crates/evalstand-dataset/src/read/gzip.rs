//! [`Unpacked`]: the content of a `.gz` file, as a stream.

use std::io::{self, Read};

use flate2::read::MultiGzDecoder;

use crate::decoder::Input;
use crate::error::ErrorKind;

pub(super) struct Unpacked(MultiGzDecoder<Input>);

impl Unpacked {
    pub fn new(input: Input) -> Self {
        Self(MultiGzDecoder::new(input))
    }
}

impl Read for Unpacked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| match error.raw_os_error() {
            Some(_) => error,
            None => io::Error::other(ErrorKind::Gzip(error.to_string())),
        })
    }
}
