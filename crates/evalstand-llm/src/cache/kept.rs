//! [`KeptReplies`]: the replies of one run, kept until it is whole, so that none is bought twice.
//!
//! Each process appends to a file of its own, with one write a reply. A run that is never taken up again
//! thus pays for no index, and a kill costs at most the end of a file.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::sync::OnceLock;

use parking_lot::Mutex;

use super::Entry;

/// What comes before a reply's body: its key, its length and the rest of it. A reply that proved useless has no rest.
type Head = (String, usize, Option<Entry>);

/// The replies of one run, in a folder that anyone may delete.
#[derive(Debug)]
pub struct KeptReplies {
    folder: PathBuf,
    /// What earlier processes kept.
    earlier: OnceLock<HashMap<u128, Option<Entry>>>,
    own: OnceLock<Option<Mutex<File>>>,
}

impl KeptReplies {
    /// Nothing is read or made until the first call.
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, earlier: OnceLock::new(), own: OnceLock::new() }
    }

    pub(crate) fn get(&self, key: u128, waits: &crate::limits::Waits) -> Option<Entry> {
        waits.start_up(self.earlier.get(), || self.earlier.get_or_init(|| self.read())).get(&key)?.clone()
    }

    /// With no `entry`, takes the reply back. A failure costs only the price of asking again.
    pub(crate) fn put(&self, key: u128, entry: Option<&Entry>) {
        let create = || {
            fs::create_dir_all(&self.folder).ok()?;
            let number = fs::read_dir(&self.folder).ok()?.count();
            File::create_new(self.folder.join(format!("{number:06}"))).ok().map(Mutex::new)
        };
        let body = entry.map_or(&[][..], |entry| &entry.body);
        let head = serde_json::to_vec(&(format!("{key:x}"), body.len(), entry));
        if let (Some(file), Ok(head)) = (self.own.get_or_init(create), head) {
            let _ = file.lock().write_all(&[&head, &b"\n"[..], body].concat());
        }
    }

    fn read(&self) -> HashMap<u128, Option<Entry>> {
        let mut files: Vec<_> =
            fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|it| it.path()).collect();
        files.sort();
        let mut replies = HashMap::new();
        for bytes in files.iter().filter_map(|file| fs::read(file).ok()) {
            let mut rest = &bytes[..];
            replies.extend(std::iter::from_fn(|| next_reply(&mut rest)));
        }
        replies
    }
}

fn next_reply(bytes: &mut &[u8]) -> Option<(u128, Option<Entry>)> {
    let head = bytes.split_off(..=bytes.iter().position(|byte| *byte == b'\n')?)?;
    let (key, length, entry): Head = serde_json::from_slice(head).ok()?;
    let body = bytes.split_off(..length)?.to_vec();
    Some((u128::from_str_radix(&key, 16).ok()?, entry.map(|entry| Entry { body, ..entry })))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(body: &[u8]) -> Entry {
        Entry {
            content_type: "a".into(),
            body: body.into(),
            latency_ms: 1.0,
            first_token_ms: None,
            cost_usd: Some(0.5),
        }
    }

    #[test]
    fn a_later_process_gets_each_whole_reply_wherever_the_file_was_cut() {
        let folder = tempfile::tempdir().unwrap();
        let open = || KeptReplies::new(folder.path().into());
        let first = open();
        first.put(1, Some(&entry(b"one\n\xff")));
        first.put(2, Some(&entry(b"two")));
        let (file, mut found) = (folder.path().join("000000"), Vec::new());
        let whole = fs::read(&file).unwrap();
        for end in 0..=whole.len() {
            fs::write(&file, &whole[..end]).unwrap();
            found.push([1, 2].map(|key| open().get(key, &Default::default()).map(|it| it.body)));
        }
        found.dedup();
        let (one, two) = (Some(b"one\n\xff".to_vec()), Some(b"two".to_vec()));
        assert_eq!(found, [[None, None], [one.clone(), None], [one, two]]);
        open().put(1, None);
        assert!(open().get(1, &Default::default()).is_none() && open().get(2, &Default::default()).is_some());
    }
}
