//! Lines of JSON that end in their checksum, as shards' files and bundles are.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use evalstand_project as project;
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Writes the lines.
pub(super) struct Writer<W> {
    out: W,
    sum: u64,
}

impl<W: Write> Writer<W> {
    pub fn new(out: W) -> Self {
        Self { out, sum: 0 }
    }

    pub fn put(&mut self, value: &impl Serialize) -> io::Result<()> {
        let line = serde_json::to_string(value)?;
        self.sum = xxh3_64_with_seed(line.as_bytes(), self.sum);
        writeln!(self.out, "{line}")
    }

    pub fn finish(mut self) -> io::Result<()> {
        writeln!(self.out, "{}", ending(self.sum))?;
        self.out.flush()
    }
}

fn ending(sum: u64) -> String {
    format!(r#"{{"checksum":"{sum:016x}"}}"#)
}

/// The first `length` bytes of `file`, or all that it has.
pub(super) fn start_of(file: &Path, length: usize) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    File::open(file)?.take(length as u64).read_to_end(&mut start).map(|_| start)
}

/// A line without what an editor may have put around it.
pub(super) fn bare(line: &str) -> &str {
    line.trim_start_matches('\u{feff}').trim_ascii()
}

/// Gives `take` each line before the checksum, which must match them and end the file. If not, `remedy` is advised.
pub(super) fn read(
    path: &Path,
    remedy: &str,
    mut take: impl FnMut(&str) -> io::Result<()>,
) -> Result<(), String> {
    let mut read = || -> io::Result<bool> {
        let is_blank = |line: &io::Result<String>| line.as_ref().is_ok_and(|line| line.trim().is_empty());
        let lines = BufReader::new(File::open(path)?).lines().filter(|line| !is_blank(line));
        let (mut lines, mut sum) = (lines.peekable(), 0);
        while let Some(line) = lines.next().transpose()? {
            let line = bare(&line);
            if lines.peek().is_none() {
                return Ok(line == ending(sum));
            }
            sum = xxh3_64_with_seed(line.as_bytes(), sum);
            take(line)?;
        }
        Ok(false)
    };
    let name = project::shown(path);
    match read() {
        Ok(true) => Ok(()),
        Err(error) if ![io::ErrorKind::InvalidData, io::ErrorKind::UnexpectedEof].contains(&error.kind()) => {
            Err(format!("cannot read {name}: {error}"))
        }
        _ => Err(format!("{name} is truncated or damaged; copy it again, or {remedy}")),
    }
}
