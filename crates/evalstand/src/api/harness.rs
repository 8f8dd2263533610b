//! Lets `cargo test` and `cargo nextest` run evals, each as one test. See [`main!`](crate::main).

use std::process::ExitCode;

use evalstand_core::exit::Exit;
use evalstand_engine::plan::Declaration;
use libtest_mimic::{Arguments, Trial};

use super::{AnyEval, run_all};

/// Writes the `main` of a test target that has `harness = false`, from functions that return evals.
///
/// ```no_run
/// use evalstand::{Eval, scorers::exact};
///
/// fn doubling() -> Eval<u32, u32> {
///     Eval::new("doubling").cases([(2, 4)]).task(|n| Ok(n * 2)).scorer(exact())
/// }
///
/// evalstand::main!(doubling);
/// ```
#[macro_export]
macro_rules! main {
    ($($eval:path),+ $(,)?) => {
        fn main() -> ::std::process::ExitCode {
            $crate::internal::harness::main(::std::vec![$($eval().into()),+])
        }
    };
}

/// Runs the evals that the test runner's arguments select, one after the other, and prints each summary.
pub fn main(evals: Vec<AnyEval>) -> ExitCode {
    if let Err(reason) = Declaration::check_unique(evals.iter().map(|eval| &eval.declared.declaration)) {
        eprintln!("{}: {reason}", Exit::Refused.as_str());
        return Exit::Refused.code().into();
    }
    let mut arguments = Arguments::from_args();
    // Each eval already runs its cases concurrently, up to the limit that the user chose.
    arguments.test_threads.get_or_insert(1);
    libtest_mimic::run(&arguments, evals.into_iter().map(trial).collect()).exit_code()
}

fn trial(eval: AnyEval) -> Trial {
    Trial::test(eval.declared.declaration.name.clone(), || {
        let report = run_all([eval]);
        if report.exit() != Exit::Passed {
            return Err(report.to_string().into());
        }
        println!("\n{report}");
        Ok(())
    })
}
