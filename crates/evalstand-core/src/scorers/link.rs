//! Finds links in prose, and reduces each to the [`Address`] that it leads to.

use super::chars::{is_alphanumeric, is_mark, is_unspaced};

const MAILTO: &str = "mailto:";

/// Where a link leads, without what makes no difference: `http` or `https`, `www.`, the case of
/// the host, a final slash, and an anchor within the page.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Address {
    /// The scheme unless it is the web's, and the user before an `@`.
    prefix: String,
    host: String,
    /// The port, path and query.
    rest: String,
}

impl Address {
    /// All its parts.
    pub fn text(&self) -> String {
        format!("{} {} {}", self.prefix, self.host, self.rest)
    }

    /// The address of a link, a bare host or an email address.
    pub fn of(link: &str) -> Self {
        let link = strip_prefix_in_any_case(link, MAILTO).unwrap_or(link);
        let (scheme, link) = link.split_once("://").filter(|(s, _)| !s.contains('/')).unwrap_or(("", link));
        let is_web = ["http", "https"].iter().any(|web| scheme.eq_ignore_ascii_case(web));
        let authority = link.split(['/', '?', '#']).next().unwrap_or_default();
        let (user, located) = link.split_at(authority.rfind('@').map_or(0, |at| at + 1));
        let host_length = match located.find(']') {
            Some(end) if located.starts_with('[') => end + 1,
            _ => located.find([':', '/', '?', '#']).unwrap_or(located.len()),
        };
        let (host, rest) = located.split_at(host_length);
        // A fragment that starts with a slash is a page of its own in a single-page application.
        let anchored = rest.split_once('#').filter(|(_, anchor)| !anchor.starts_with(['/', '!']));
        Self {
            prefix: [if is_web { "" } else { scheme }, user].concat().to_lowercase(),
            host: strip_prefix_in_any_case(host, "www.").unwrap_or(host).to_lowercase(),
            rest: anchored.map_or(rest, |(page, _)| page).trim_end_matches('/').into(),
        }
    }

    /// Whether `other` is on this host or a subdomain of it, and under this path if there is one.
    pub fn covers(&self, other: &Self) -> bool {
        let on_host =
            other.host.strip_suffix(&self.host).is_some_and(|sub| sub.is_empty() || sub.ends_with('.'));
        let under_path = || {
            other
                .rest
                .strip_prefix(&self.rest)
                .is_some_and(|sub| sub.is_empty() || sub.starts_with(['/', '?']))
        };
        !self.host.is_empty() && on_host && (self.rest.is_empty() || under_path())
    }
}

/// The links in `text` that start with a scheme or `www.`, in any letter case.
pub(super) fn links(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        loop {
            let (start, body) = next_opening(rest)?;
            let end = body + body_length(&rest[body..]);
            let link = trim_sentence_end(&rest[start..end]);
            rest = &rest[end..];
            if link.get(body - start..).is_some_and(|body| body.contains(is_alphanumeric)) {
                return Some(link);
            }
        }
    })
}

/// The words of `text` that could be addresses written without a scheme, such as `example.com/help`.
pub(super) fn bare_addresses(text: &str) -> impl Iterator<Item = &str> {
    text.split(ends_link).filter(|word| word.contains('.')).map(|word| {
        let word = word.trim_start_matches(|c| !is_alphanumeric(c) || is_unspaced(c));
        trim_sentence_end(&word[..body_length(word)])
    })
}

/// Where the next link starts, and where what follows its scheme or `www.` does.
fn next_opening(text: &str) -> Option<(usize, usize)> {
    memchr::memchr2_iter(b':', b'.', text.as_bytes()).find_map(|at| {
        let start = text[..at].trim_end_matches(|c: char| c.is_ascii_alphanumeric()).len();
        if start < at && text[at..].starts_with("://") {
            return Some((start, at + 3));
        }
        let opens = ["www.", MAILTO].iter().any(|opening| text[start..=at].eq_ignore_ascii_case(opening));
        (opens && text[at + 1..].starts_with(is_alphanumeric)).then_some((start, at + 1))
    })
}

fn body_length(body: &str) -> usize {
    let mut open_brackets = 0_usize;
    for (at, c) in body.char_indices() {
        let before = &body[..at];
        match c {
            '(' | '[' | '{' => open_brackets += 1,
            ')' | ']' | '}' if open_brackets == 0 => return at,
            ')' | ']' | '}' => open_brackets -= 1,
            // A second link ends the first, unless it is part of its path or query.
            ':' if body[at..].starts_with("://") => {
                let first = before.trim_end_matches(|c: char| c.is_ascii_alphanumeric());
                if !first.ends_with(['/', '=']) {
                    return first.len();
                }
            }
            _ if ends_link(c) => return at,
            _ if is_unspaced(c) && before.ends_with(|c: char| c.is_ascii_alphanumeric()) => return at,
            _ => {}
        }
    }
    body.len()
}

fn ends_link(c: char) -> bool {
    if c.is_ascii() {
        !c.is_ascii_graphic() || matches!(c, '<' | '>' | '"' | '`' | '\\' | '|')
    } else {
        !is_alphanumeric(c) && !is_mark(c)
    }
}

fn trim_sentence_end(link: &str) -> &str {
    link.trim_end_matches(['.', ',', ';', ':', '!', '?', '*', '_', '~', '\'', '(', '['])
}

fn strip_prefix_in_any_case<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_are_cut_out_of_the_prose_around_them() {
        for (text, found) in [
            ("See HTTPS://A.test/x. Or WWW.b.test!", &["HTTPS://A.test/x", "WWW.b.test"][..]),
            ("[https://a.test](https://b.test/X_(y))", &["https://a.test", "https://b.test/X_(y)"]),
            ("**ftp://a.test**, <mailto:me@b.test>", &["ftp://a.test", "mailto:me@b.test"]),
            ("https://a.test/x,https://b.test", &["https://a.test/x", "https://b.test"]),
            ("https://a.test/?to=https://b.test", &["https://a.test/?to=https://b.test"]),
            ("请访问https://a.test了解，或https://b.test/北京。", &["https://a.test", "https://b.test/北京"]),
            ("Awww.so cute. Use https:// or www. at 10:30, on a.test", &[]),
        ] {
            assert_eq!(links(text).collect::<Vec<_>>(), found);
        }
    }
}
