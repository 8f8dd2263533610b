//! Finds e-mail and IPv6 addresses, each from the sign that it must have.

use std::net::Ipv6Addr;

use super::{Detail, Pii};
use crate::scorers::chars::{is_alphanumeric, is_unspaced};

/// `icon@2x.png` is a file.
const FILE_ENDINGS: [&str; 8] = ["png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css"];

fn is_in_word(c: char) -> bool {
    is_alphanumeric(c) && !is_unspaced(c)
}

pub(super) fn emails(text: &str) -> impl Iterator<Item = Detail> {
    memchr::memchr_iter(b'@', text.as_bytes()).filter_map(|at| {
        let (before, after) = (&text[..at], &text[at + 1..]);
        let user = &before[before.trim_end_matches(|c| is_in_word(c) || "._%+-".contains(c)).len()..];
        let user = user.trim_start_matches(['.', '_', '-']);
        let rest = after.trim_start_matches(|c| is_in_word(c) || c == '.' || c == '-');
        let domain = after[..after.len() - rest.len()].trim_end_matches(['.', '-']).to_lowercase();
        let (name, ending) = domain.rsplit_once('.')?;
        let is_domain = !name.is_empty() && ending.len() > 1 && ending.chars().all(char::is_alphabetic);
        (is_domain && !["", "git"].contains(&user) && !FILE_ENDINGS.contains(&ending))
            .then(|| Detail { kind: Pii::Email, key: format!("{}@{domain}", user.to_lowercase()) })
    })
}

pub(super) fn ipv6(text: &str) -> impl Iterator<Item = Detail> {
    let mut read_to = 0;
    memchr::memchr_iter(b':', text.as_bytes()).filter_map(move |at| {
        if at < read_to {
            return None;
        }
        let before = text[..at].trim_end_matches(|c: char| c.is_ascii_hexdigit());
        // A label may stand before it, as in `address:2001:db8::1`.
        let start = if before.ends_with(is_in_word) { at + 1 } else { before.len() };
        let after = text[at..].trim_start_matches(|c: char| c.is_ascii_hexdigit() || c == ':');
        read_to = text.len() - after.len();
        let written = &text[start..read_to];
        if written.len() < 7 || after.starts_with(is_in_word) {
            return None;
        }
        let address: Ipv6Addr = written.parse().or_else(|_| written.trim_end_matches(':').parse()).ok()?;
        // `items[100::200]` parses too.
        let groups = address.segments().iter().filter(|group| **group != 0).count();
        (groups >= 3 || address.is_unique_local() || address.is_unicast_link_local())
            .then(|| Detail { kind: Pii::Ip, key: address.to_string() })
    })
}
