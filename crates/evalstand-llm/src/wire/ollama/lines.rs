//! [`Lines`]: splits JSON documents that each end a line.

use serde::de::IgnoredAny;

use crate::wire::Framing;

#[derive(Default)]
pub(super) struct Lines {
    start: usize,
    searched: usize,
}

impl Framing for Lines {
    fn next(&mut self, body: &[u8]) -> Option<Vec<u8>> {
        let searched = std::mem::replace(&mut self.searched, body.len());
        let lines = &body[self.start..searched + memchr::memrchr(b'\n', &body[searched..])?];
        // A plain reply may be spread over lines.
        let mut documents = serde_json::Deserializer::from_slice(lines).into_iter::<IgnoredAny>();
        let length = match documents.next()? {
            Ok(_) => documents.byte_offset(),
            Err(error) if error.is_eof() => return None,
            Err(_) => lines.len(),
        };
        self.start += length;
        self.searched = self.start;
        Some(lines[..length].into())
    }

    fn rest(&mut self, body: &[u8]) -> Option<Vec<u8>> {
        let rest = body[std::mem::replace(&mut self.start, body.len())..].trim_ascii();
        (!rest.is_empty()).then(|| rest.into())
    }

    fn is_stream(&self, _: u8) -> bool {
        true
    }
}
