//! [`digest`]: a hash of a JavaScript function, which comments and layout leave as it is.

use std::iter::Peekable;
use std::str::Chars;

pub(super) fn digest(code: &str) -> String {
    let mut kept = String::new();
    keep_code(&mut code.chars().peekable(), &mut kept);
    crate::scoring::digest(&kept)
}

/// Reads to the end, or to the brace that closes a template's `${`.
fn keep_code(rest: &mut Peekable<Chars>, kept: &mut String) {
    let mut depth = 0;
    while let Some(next) = rest.next() {
        match (next, rest.peek()) {
            ('/', Some('/')) => _ = rest.find(|it| *it == '\n'),
            ('/', Some('*')) => {
                rest.next();
                while rest.find(|it| *it == '*').is_some() && rest.next_if_eq(&'/').is_none() {}
            }
            ('/', _) if kept.ends_with(|it| "(,=:[!&|?{;>".contains(it)) || kept.ends_with("return") => {
                keep_literal(next, rest, kept);
            }
            ('"' | '\'' | '`', _) => keep_literal(next, rest, kept),
            ('}', _) if depth == 0 => return,
            (')' | ']' | '}', _) => {
                depth -= usize::from(next == '}');
                kept.truncate(kept.trim_end_matches([',', ';']).len());
                kept.push(next);
            }
            _ if next.is_whitespace() => {}
            _ => {
                depth += usize::from(next == '{');
                kept.push(next);
            }
        }
    }
}

/// A text or a pattern, whichever quotes it has.
fn keep_literal(end: char, rest: &mut Peekable<Chars>, kept: &mut String) {
    let (mark, mut is_in_class) = (if end == '/' { end } else { '"' }, false);
    kept.push(mark);
    while let Some(next) = rest.next().filter(|it| *it != end || is_in_class) {
        match next {
            '\\' if rest.peek().is_some_and(|it| "\"'`".contains(*it)) => kept.extend(rest.next()),
            '\\' => kept.extend(std::iter::once(next).chain(rest.next())),
            '$' if end == '`' && rest.next_if_eq(&'{').is_some() => {
                kept.push_str("${");
                keep_code(rest, kept);
                kept.push('}');
            }
            _ => {
                is_in_class = end == '/' && (next == '[' || is_in_class && next != ']');
                kept.push(next);
            }
        }
    }
    kept.push(mark);
}

#[cfg(test)]
mod tests {
    use super::digest;

    #[test]
    fn only_comments_and_layout_do_not_count() {
        let same = [
            ("(a) => f(a, 'it\\'s')", "(a) => /** it's **/ f(\n a, // \"\n \"it's\",\n)"),
            ("(a) => /['/]/.test(`${a}`)", "(a) => /['/]/.test(`${ a /* } */ }`) // '"),
        ];
        let other = [
            ("'a b'", "'ab'"),
            ("f('//a')", "f('//b')"),
            ("f(/a\\//, 1)", "f(/a\\//, 2)"),
            ("f(/a b/)", "f(/ab/)"),
        ];
        assert!(same.iter().all(|(a, b)| digest(a) == digest(b)));
        assert!(other.iter().all(|(a, b)| digest(a) != digest(b)));
    }
}
