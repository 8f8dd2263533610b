//! Closeness in meaning, as the cosine of two embeddings.

use evalstand_core::value::Object;

use super::ask::{Asker, Fault};
use super::votes::Vote;

pub(super) const DEFAULT_MODEL: &str = "text-embedding-3-small";

pub(super) async fn vote(asker: &Asker<'_>, texts: [&str; 2]) -> Result<Vote, Fault> {
    let embeddings = asker.caller.embed(&asker.template, &texts).await.map_err(|error| error.to_string())?;
    let Some(cosine) = cosine(&embeddings.vectors) else {
        asker.caller.client.forget(&embeddings.reply, &asker.caller.purpose);
        return Err(
            format!("{} did not return two vectors that can be compared", asker.template.model).into()
        );
    };
    Ok(Vote { value: cosine.clamp(0.0, 1.0), details: Object::from_iter([("cosine".into(), cosine.into())]) })
}

fn cosine(vectors: &[Vec<f64>]) -> Option<f64> {
    let [a, b] = vectors else { return None };
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    Some(dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()).filter(|cosine| a.len() == b.len() && cosine.is_finite())
}
