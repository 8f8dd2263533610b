//! Stores each picture once, however many inputs, outputs and spans hold it. Their JSON keeps its hash.

use std::borrow::Cow;

use evalstand_core::image::Image;
use rusqlite::{Connection, params};
use xxhash_rust::xxh3::xxh3_128;

use super::Run;

/// What a hash follows. It is valid JSON, but no user's text becomes it, since a slash is never written escaped.
const MARK: &str = r"\/image\/";
const HASH_DIGITS: usize = 32;
/// A smaller picture stays where it is.
const SMALLEST: usize = 2048;

/// `json` with hashes in place of its pictures, which are then kept for as long as `run` is.
pub(super) fn set_aside(json: String, run: &Run, commit: &Connection) -> rusqlite::Result<String> {
    if json.len() < SMALLEST {
        return Ok(json);
    }
    let (mut short, mut done) = (String::new(), 0);
    for image in Image::all_in(&json).filter(|it| it.data.len() >= SMALLEST) {
        let hash = format!("{:0HASH_DIGITS$x}", xxh3_128(image.data.as_bytes()));
        let mut add_use = commit.prepare_cached("INSERT OR IGNORE INTO image_uses VALUES (?, ?)")?;
        if add_use.execute(params![run.key, hash])? == 1 {
            commit
                .prepare_cached("INSERT OR IGNORE INTO images VALUES (?, ?)")?
                .execute([&*hash, image.data])?;
        }
        short.extend([&json[done..image.range.start], MARK, &hash]);
        done = image.range.end;
    }
    Ok(if done == 0 { json } else { short + &json[done..] })
}

/// The JSON that [`set_aside`] was given.
pub(super) fn put_back<'a>(json: &'a str, connection: &Connection) -> rusqlite::Result<Cow<'a, str>> {
    let Some((start, rest)) = json.contains('\\').then(|| json.split_once(MARK)).flatten() else {
        return Ok(json.into());
    };
    let mut find = connection.prepare_cached("SELECT data FROM images WHERE hash = ?")?;
    let mut whole = start.to_owned();
    for part in rest.split(MARK) {
        let (hash, after) = part.split_at_checked(HASH_DIGITS).unwrap_or((part, ""));
        find.query_row([hash], |row| {
            whole.extend([row.get_ref(0)?.as_str()?, after]);
            Ok(())
        })?;
    }
    Ok(whole.into())
}
