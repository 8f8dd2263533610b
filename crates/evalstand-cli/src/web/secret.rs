//! Text that nobody can guess, for tokens, nonces and the ids of reviews.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

/// 128 random bits, as text.
pub fn secret() -> io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

/// The secret in `file`, which is made if it is missing. Where no file can be private, it is a new one.
pub fn kept_secret(file: &Path) -> io::Result<String> {
    let (new, mut options) = (secret()?, File::options());
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let _ = options.write(true).create_new(true).open(file).and_then(|mut it| it.write_all(new.as_bytes()));
    #[cfg(unix)]
    if fs::metadata(file).is_ok_and(|it| std::os::unix::fs::MetadataExt::mode(&it) & 0o077 != 0) {
        return Ok(new);
    }
    let is_whole = |kept: &String| kept.len() == new.len() && kept.bytes().all(|it| it.is_ascii_hexdigit());
    Ok(fs::read_to_string(file).ok().filter(is_whole).unwrap_or(new))
}
