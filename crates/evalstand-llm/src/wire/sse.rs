//! [`Events`]: splits server-sent events out of a body that is still growing.

use super::Framing;

/// A cursor over a body. Lines end with LF, CR or both, and a chunk may end anywhere.
#[derive(Debug, Default)]
pub(super) struct Events {
    line_start: usize,
    searched: usize,
    after_cr: bool,
    data: Vec<u8>,
}

impl Framing for Events {
    fn next(&mut self, body: &[u8]) -> Option<Vec<u8>> {
        loop {
            let Some(offset) = memchr::memchr2(b'\n', b'\r', &body[self.searched..]) else {
                self.searched = body.len();
                return None;
            };
            let end = self.searched + offset;
            let line = &body[self.line_start..end];
            let completes_crlf = self.after_cr && line.is_empty() && body[end] == b'\n';
            (self.line_start, self.searched, self.after_cr) = (end + 1, end + 1, body[end] == b'\r');
            if !line.is_empty() {
                self.read_line(line);
            } else if !completes_crlf && !self.data.is_empty() {
                return Some(std::mem::take(&mut self.data));
            }
        }
    }

    fn rest(&mut self, body: &[u8]) -> Option<Vec<u8>> {
        self.read_line(&body[self.line_start..]);
        self.line_start = body.len();
        Some(std::mem::take(&mut self.data)).filter(|data| !data.is_empty())
    }

    fn could_begin(&self, start: &[u8]) -> bool {
        let fields = [&b"data:"[..], b"event:", b":"];
        fields.iter().any(|field| start.trim_ascii_start().iter().zip(*field).all(|(a, b)| a == b))
    }
}

impl Events {
    /// Every format repeats the event's name in its data, so the other fields are skipped.
    fn read_line(&mut self, line: &[u8]) {
        if let Some(data) = line.strip_prefix(b"data:") {
            if !self.data.is_empty() {
                self.data.push(b'\n');
            }
            self.data.extend(data.trim_ascii());
        }
    }
}
