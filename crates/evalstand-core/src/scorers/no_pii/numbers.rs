//! Finds the details that are written in digits, by their shape, their checksum and the words beside them.

use std::net::Ipv4Addr;

use super::{Detail, Pii, iban};
use crate::scorers::chars::is_currency;

const PHONE_WORDS: &[&str] = &[
    "phone",
    "telephone",
    "tel",
    "mobile",
    "cell",
    "cellphone",
    "landline",
    "fax",
    "hotline",
    "whatsapp",
    "sms",
    "call",
    "called",
    "calling",
    "dial",
    "ring",
    "text",
    "message",
    "messages",
    "reach",
    "reached",
    "contact",
    "telefon",
    "telefono",
    "teléfono",
    "telefone",
    "téléphone",
    "tél",
    "móvil",
    "телефон",
    "电话",
    "電話",
    "手机",
];
const PHONE_LABELS: [&str; 5] = ["phone", "mobile", "cell", "fax", "office"];
/// What may stand between a telling word and its number.
const FILLERS: &[&str] =
    &["me", "us", "him", "her", "them", "you", "back", "at", "on", "to", "is", "was", "number", "no", "s"];
const VERSION_WORDS: [&str; 6] = ["version", "v", "release", "build", "section", "clause"];

/// Digits in a row, and the sign that joins them to the group before; a space for the first.
#[derive(Clone, Copy)]
struct Group {
    start: usize,
    end: usize,
    joint: u8,
}

/// Groups of digits that belong together, in their text.
#[derive(Clone, Copy)]
struct Run<'a> {
    text: &'a str,
    groups: &'a [Group],
}

/// Adds the IBANs, cards, social security numbers, IPv4 addresses and phone numbers in `text`.
pub(super) fn find(text: &str, vouches: bool, found: &mut Vec<Detail>) {
    let (bytes, mut at, mut groups) = (text.as_bytes(), 0, Vec::new());
    while let Some(skipped) = bytes[at..].iter().position(u8::is_ascii_digit) {
        at += skipped;
        if at > 0 && bytes[at - 1].is_ascii_alphabetic() {
            let starts_word = at == 2 || (at > 2 && !bytes[at - 3].is_ascii_alphanumeric());
            if let Some((key, length)) = starts_word.then(|| iban::leading(&bytes[at - 2..])).flatten() {
                found.push(Detail { kind: Pii::Iban, key });
                at += length - 2;
            } else {
                // The rest of a code, such as a hash or a UUID.
                at += bytes[at..]
                    .iter()
                    .take_while(|it| it.is_ascii_alphanumeric() || b"-.".contains(it))
                    .count();
            }
            continue;
        }
        let start = at;
        at = read_groups(bytes, at, &mut groups);
        if at - start >= 7 && !groups.is_empty() {
            Run { text, groups: &groups }.find(vouches, found);
        }
    }
}

/// Reads the groups from `at` on, and returns where they end.
fn read_groups(bytes: &[u8], mut at: usize, groups: &mut Vec<Group>) -> usize {
    groups.clear();
    let mut joint = b' ';
    loop {
        let end = at + bytes[at..].iter().take_while(|it| it.is_ascii_digit()).count();
        groups.push(Group { start: at, end, joint });
        let gap = match bytes[end..] {
            [b' ' | b'-' | b'.' | b'(' | b')', b'0'..=b'9', ..] => 1,
            [b')', b' ' | b'-', b'0'..=b'9', ..] | [b' ' | b'-', b'(', b'0'..=b'9', ..] => 2,
            // A phone's extension.
            [b'x', b'0'..=b'9', ..] => return end,
            // The last word is part of a code, an amount, a time or a date.
            [b'a'..=b'z' | b'A'..=b'Z' | b'%', ..] | [b':' | b'/', b'0'..=b'9', ..] if joint != b'.' => {
                groups.truncate(groups.iter().rposition(|group| group.joint == b' ').unwrap_or(0));
                return end;
            }
            _ => return end,
        };
        (joint, at) = (bytes[end], end + gap);
    }
}

impl<'a> Run<'a> {
    fn find(self, vouches: bool, found: &mut Vec<Detail>) {
        if vouches {
            found.push(Detail { kind: Pii::Phone, key: self.digits() });
        }
        if let Some(detail) = self.detail() {
            return found.push(detail);
        }
        // Another number may stand beside a detail, as the expiry date does beside a card.
        let mut first = 0;
        for word in self.groups.chunk_by(|_, next| next.joint != b' ') {
            let (word, rest) = (Self { groups: word, ..self }, &self.groups[first..]);
            first += word.groups.len();
            if vouches {
                found.push(Detail { kind: Pii::Phone, key: word.digits() });
            }
            if word.groups.len() < self.groups.len() && word.end() - word.groups[0].start >= 7 {
                found.extend(word.detail());
            } else if word.has_shape(&[4]) {
                let mut spans =
                    [4, 3].into_iter().filter_map(|count| Some(Self { groups: rest.get(..count)?, ..self }));
                found.extend(
                    spans.find(|it| it.length() > 13 && it.is_card()).map(|it| it.as_kind(Pii::Card)),
                );
            }
        }
    }

    fn detail(self) -> Option<Detail> {
        if let Some(address) = self.ipv4() {
            // These name nobody's machine.
            let is_general = address.is_loopback() || [0, 255].contains(&address.octets()[0]);
            return (!is_general && !self.follows(&VERSION_WORDS))
                .then(|| Detail { kind: Pii::Ip, key: address.to_string() });
        }
        let kind = (self.is_card().then_some(Pii::Card))
            .or_else(|| self.is_ssn().then_some(Pii::Ssn))
            .or_else(|| self.is_phone().then_some(Pii::Phone));
        kind.map(|kind| self.as_kind(kind))
    }

    fn ipv4(self) -> Option<Ipv4Addr> {
        (self.groups.len() == 4).then(|| self.text[self.groups[0].start..self.end()].parse().ok())?
    }

    fn is_card(self) -> bool {
        let is_grouped =
            self.is_evenly_joined() && self.sizes().rev().skip(1).all(|size| size == 4 || size == 6);
        if !(12..=19).contains(&self.length()) || !is_grouped || self.before().ends_with('+') {
            return false;
        }
        let digits = self.digits();
        let is_issued = matches!(
            (digits[..4].parse().unwrap_or(0), digits.len()),
            (4000..=4999, 13 | 16 | 19) // Visa
                | (2200..=2720 | 5100..=5599 | 8100..=8299, 16) // Mir, Mastercard, RuPay
                | (3400..=3499 | 3700..=3799 | 1800 | 2131, 15) // American Express, early JCB
                | (3000..=3099 | 3600..=3699 | 3800..=3999, 14 | 16) // Diners Club
                | (3500..=3599, 16..) // JCB
                | (604 | 5000..=5099 | 5600..=6999, _) // Maestro, Discover, UnionPay
        );
        let luhn = |(place, digit): (usize, u8)| {
            let value = u32::from(digit - b'0') << (place % 2);
            value / 10 + value % 10
        };
        is_issued && digits.bytes().rev().enumerate().map(luhn).sum::<u32>() % 10 == 0
    }

    fn is_ssn(self) -> bool {
        let has_shape =
            self.has_shape(&[3, 2, 4]) && self.is_evenly_joined() && !self.before().ends_with('+');
        if !(has_shape || (self.length() == 9 && self.follows(&["ssn", "security"]))) {
            return false;
        }
        let digits = self.digits();
        let (area, group, serial) = (&digits[..3], &digits[3..5], &digits[5..]);
        !["000", "666"].contains(&area) && area < "900" && group != "00" && serial != "0000"
    }

    fn is_phone(self) -> bool {
        let (length, before, first) = (self.length(), self.before(), self.groups[0]);
        let is_decimal =
            matches!(self.groups, [_, second] if second.joint == b'.' && !self.has_shape(&[3, 4]));
        if !(7..=15).contains(&length) || is_decimal || before.ends_with(is_currency) || self.has_date() {
            return false;
        }
        let (size, is_grouped) = (first.end - first.start, self.groups.len() > 1);
        let has_trunk_zero = self.text.as_bytes()[first.start] == b'0';
        let is_international =
            before.strip_suffix('+').is_some_and(|it| !it.ends_with(|c: char| c.is_ascii_digit()))
                && length >= if is_grouped { 9 } else { 11 };
        let has_area = before.ends_with('(')
            && self.groups.get(1).is_some_and(|second| second.joint == b')')
            && length >= 8
            && (size == 2 || size == 3 || has_trunk_zero);
        let is_american = self.has_shape(&[3, 3, 4]) || self.has_shape(&[1, 3, 3, 4]);
        let is_postal_code_or_ssn = self.has_shape(&[5, 4]) || self.has_shape(&[3, 2, 4]);
        let is_national = has_trunk_zero && is_grouped && size > 1 && length >= 9 && !is_postal_code_or_ssn;
        is_international
            || has_area
            || is_american
            || is_national
            || self.follows(PHONE_WORDS)
            || self.is_labelled()
    }

    /// A day with its year, or a span of years.
    fn has_date(self) -> bool {
        let is_year =
            |it: &Group| it.end - it.start == 4 && ("1900".."2100").contains(&&self.text[it.start..it.end]);
        let is_short = |it: &Group| it.end - it.start <= 2;
        match self.groups {
            [a, b] => is_year(a) && is_year(b),
            [a, b, c, ..] if b.joint == c.joint && b.joint != b' ' && is_short(b) => {
                (is_year(a) && is_short(c)) || (is_short(a) && is_year(c))
            }
            _ => false,
        }
    }

    /// Whether one of `words` leads up to it, as in "call me on".
    fn follows(self, words: &[&str]) -> bool {
        let before = self.before();
        let near = &before[before.ceil_char_boundary(before.len().saturating_sub(40))..];
        let mut earlier = near.rsplit(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let word = earlier.find(|word| !FILLERS.iter().any(|filler| filler.eq_ignore_ascii_case(word)));
        word.is_some_and(|word| {
            if word.is_ascii() {
                return words.iter().any(|it| it.eq_ignore_ascii_case(word));
            }
            let word = word.to_lowercase();
            words.iter().any(|it| !it.is_ascii() && word.contains(it))
        })
    }

    /// Whether a label such as "fax" follows it, and ends its clause.
    fn is_labelled(self) -> bool {
        let after = self.text[self.end()..].trim_start_matches([' ', '-', '(']);
        PHONE_LABELS.iter().any(|label| {
            after.split_at_checked(label.len()).is_some_and(|(word, rest)| {
                word.eq_ignore_ascii_case(label)
                    && !rest.trim_start_matches(' ').starts_with(char::is_alphabetic)
            })
        })
    }

    fn as_kind(self, kind: Pii) -> Detail {
        Detail { kind, key: self.digits() }
    }

    fn digits(self) -> String {
        self.groups.iter().map(|group| &self.text[group.start..group.end]).collect()
    }

    fn sizes(self) -> impl DoubleEndedIterator<Item = usize> {
        self.groups.iter().map(|group| group.end - group.start)
    }

    fn length(self) -> usize {
        self.sizes().sum()
    }

    fn has_shape(self, sizes: &[usize]) -> bool {
        self.sizes().eq(sizes.iter().copied())
    }

    fn is_evenly_joined(self) -> bool {
        let is_decimal = matches!(self.groups, [_, second] if second.joint == b'.');
        !is_decimal && self.groups[1..].windows(2).all(|pair| pair[0].joint == pair[1].joint)
    }

    fn before(self) -> &'a str {
        &self.text[..self.groups[0].start]
    }

    fn end(self) -> usize {
        self.groups[self.groups.len() - 1].end
    }
}
