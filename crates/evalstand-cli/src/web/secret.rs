//! Text that nobody can guess, for tokens, nonces and the ids of reviews.

use std::io;

/// 128 random bits, as text.
pub fn secret() -> io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}
