//! [`Image`]: a picture inside a text, as base64. Every wire format carries one so, with or without `data:`.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use xxhash_rust::xxh3::xxh3_64;

/// Longer than a line of wrapped base64, which is only the start of a picture.
const SHORTEST: usize = 80;
const BEFORE_TYPE: &str = "data:";
const AFTER_TYPE: &str = ";base64,";

/// Base64, in either alphabet, that starts as a PNG, JPEG, GIF or WebP file does.
static ENCODED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)(?:iVBORw0KGgo|[/_]9j[/_]|R0lGOD[dl]h|UklGR[\w+/-]{7}RUJQ)[\w+/-]+={0,2}")
        .expect("valid")
});
/// What [`Image::name`] writes.
static NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\[image [0-9a-f]{12}\]").expect("valid"));

/// A picture inside a text.
pub struct Image<'a> {
    /// Its bytes as base64.
    pub data: &'a str,
    /// Where those lie in the text.
    pub range: Range<usize>,
}

impl<'a> Image<'a> {
    /// The pictures in `text`, in order.
    pub fn all_in(text: &'a str) -> impl Iterator<Item = Self> {
        let is_base64 = |letter: char| letter.is_ascii_alphanumeric() || "+/_-".contains(letter);
        // Most texts have no word that long, and need not wait for the pattern to be compiled.
        let may_have_one = text.len() >= SHORTEST && text.split(' ').any(|word| word.len() >= SHORTEST);
        let found = may_have_one.then(|| ENCODED.find_iter(text)).into_iter().flatten();
        found
            .filter(move |it| it.len() >= SHORTEST && !text[..it.start()].ends_with(is_base64))
            .map(|it| Self { data: it.as_str(), range: it.range() })
    }

    /// What stands for it in a text. A picture has the same name in every format.
    pub fn name(&self) -> String {
        format!("[image {:012x}]", xxh3_64(self.standard().as_bytes()) >> 16)
    }

    /// As a browser takes it. The type is that of its bytes, whatever the text claimed.
    pub fn data_url(&self) -> String {
        let kind = match self.data.as_bytes()[0] {
            b'i' => "png",
            b'R' => "gif",
            b'U' => "webp",
            _ => "jpeg",
        };
        format!("{BEFORE_TYPE}image/{kind}{AFTER_TYPE}{}", self.standard())
    }

    fn standard(&self) -> String {
        self.data.trim_end_matches('=').replace('-', "+").replace('_', "/")
    }
}

/// `text` with each picture's name in its place.
pub fn named(text: &str) -> Cow<'_, str> {
    let (mut short, mut done) = (String::new(), 0);
    for image in Image::all_in(text) {
        let before = &text[done..image.range.start];
        let url = before.strip_suffix(AFTER_TYPE).and_then(|it| it.rsplit_once(BEFORE_TYPE));
        short += url.filter(|(_, kind)| !kind.contains([' ', '"'])).map_or(before, |(before, _)| before);
        short += &image.name();
        done = image.range.end;
    }
    if done == 0 { text.into() } else { (short + &text[done..]).into() }
}

/// The names that [`named`] left in `text`.
pub fn names_in(text: &str) -> impl Iterator<Item = &str> {
    NAME.find_iter(text).map(|name| name.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_picture_has_one_name_however_it_is_written() {
        let jpeg = format!("/9j/{}==", "4A+/".repeat(30));
        let name = named(&jpeg).into_owned();
        assert_eq!(Vec::from_iter(names_in(&name)), [&name]);
        assert_eq!(named(&format!("![a](data:image/jpg;base64,{jpeg}) é")), format!("![a]({name}) é"));
        let url_safe = jpeg.replace('/', "_").replace('+', "-").replace('=', "");
        assert_eq!(named(&format!(r#"["{url_safe}","{jpeg}"]"#)), format!(r#"["{name}","{name}"]"#));
    }

    #[test]
    fn other_base64_is_no_picture() {
        let rest = "A".repeat(200);
        let wrapped = format!("iVBORw0KGgo{}\n{rest}", &rest[..65]);
        for text in [format!("UklGRiQAAABXQVZF{rest}"), format!("SUQz/9j/{rest}"), wrapped] {
            assert_eq!(named(&text), text);
        }
    }
}
