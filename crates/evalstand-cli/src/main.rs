//! The `evalstand` binary.

use std::process::ExitCode;

fn main() -> ExitCode {
    evalstand_cli::main(std::env::args_os().collect(), None).code().into()
}
