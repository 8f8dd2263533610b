//! An eval of `cases.jsonl` whose task returns its input, as `bench/interfaces.py` times it.
//!
//! `SCORERS` lists each scorer's name and settings in JSON, and `SPANS` says how many a result records.

use std::env;
use std::process::ExitCode;

use evalstand::{BoxError, Dataset, Eval, scorers, trace};
use serde_json::{Map, Value};

fn main() -> Result<ExitCode, BoxError> {
    let spans: u32 = env::var("SPANS")?.parse()?;
    let mut eval =
        Eval::<Value, Value>::new("echo").dataset(Dataset::open("cases.jsonl")).task(move |input| {
            (0..spans).for_each(|_| trace("step", || ()));
            Ok(input)
        });
    for (name, settings) in serde_json::from_str::<Vec<(String, Map<String, Value>)>>(&env::var("SCORERS")?)?
    {
        eval = eval.scorer(scorers::named(&name, settings)?);
    }
    let report = eval.set("threshold", 0).run();
    println!("{report}");
    Ok(report.exit().code().into())
}
