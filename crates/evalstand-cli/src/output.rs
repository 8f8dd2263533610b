//! What commands print, and [`Error`]: how one that cannot do its job ends.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use evalstand::internal::report::{Detail, Screen, inert};
use evalstand::{Exit, Report};
use evalstand_core::gate::Finding;
use evalstand_history::store::StoreError;
use serde::Serialize;

/// Why a command could not do its job.
#[derive(Debug)]
pub struct Error {
    pub exit: Exit,
    pub message: String,
}

pub type Result<T = Exit> = std::result::Result<T, Error>;

impl Error {
    pub fn not_measured(message: impl Into<String>) -> Self {
        Self { exit: Exit::NotMeasured, message: message.into() }
    }

    pub fn report(&self) -> Exit {
        say(&format!("error: {}", self.message));
        self.exit
    }
}

/// Most errors are a refusal.
impl From<String> for Error {
    fn from(message: String) -> Self {
        Self { exit: Exit::Refused, message }
    }
}

impl From<Error> for Report {
    fn from(Error { exit, message }: Error) -> Self {
        Self::of_finding(Finding { exit_code: exit, message })
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::NoSuchRun(message) => message.into(),
            _ => Self::not_measured(error),
        }
    }
}

/// Writes to standard error, which may be closed.
pub fn say(text: &str) {
    text.lines().for_each(|line| crate::stderr_capture::write(&format!("{}\n", inert(line))));
}

/// Writes to standard output. A reader that has seen enough, such as `head`, is no error.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::not_measured(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn draw(draw: impl FnOnce(&mut Screen) -> io::Result<()>) -> Result<()> {
    print(|out| draw(&mut Screen::for_stdout(out)))
}

pub fn print_json(document: &impl Serialize) -> Result<()> {
    print(|out| {
        serde_json::to_writer_pretty(&mut *out, document)?;
        writeln!(out)
    })
}

pub fn write_file(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    evalstand_project::write_file(path, write).map_err(Error::not_measured)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Terminal,
    Markdown,
    Json,
}

/// The formats of commands whose output is not a [`Report`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum PlainFormat {
    #[default]
    Terminal,
    Json,
}

/// How much a summary says, with or without `--quiet`.
pub fn detail(quiet: bool) -> Detail {
    if quiet { Detail::Quiet } else { Detail::Normal }
}

/// The flags of every command that ends in a [`Report`].
#[derive(Args, Debug, Default)]
#[command(next_help_heading = "Reports")]
pub struct ReportFlags {
    /// What to print; markdown fits a pull-request comment
    #[arg(long, value_enum, default_value_t, value_name = "FORMAT")]
    pub output: Format,
    /// Also write JUnit XML
    #[arg(long, value_name = "PATH", value_parser = report_path)]
    pub junit: Option<PathBuf>,
    /// Also write one HTML file, which opens from disk
    #[arg(long, value_name = "PATH", value_parser = report_path)]
    pub html: Option<PathBuf>,
}

/// Whoever takes the flag for a switch would lose the eval file that follows it.
fn report_path(text: &str) -> std::result::Result<PathBuf, String> {
    let path = PathBuf::from(text);
    let is_markup =
        path.extension().is_some_and(|it| ["xml", "html", "htm"].iter().any(|known| it == *known));
    let holds_other = || fs::read(&path).is_ok_and(|bytes| bytes.first().is_some_and(|first| *first != b'<'));
    if path.is_dir() || (path.is_file() && !is_markup && !path.starts_with("/dev") && holds_other()) {
        return Err("that is not a report, and was left alone; name the file to write".into());
    }
    Ok(path)
}

impl ReportFlags {
    /// Prints and writes `report`. The exit code does not depend on the format.
    pub fn deliver(&self, report: &Report, detail: Detail) -> Result {
        let is_refusal = report.exit() == Exit::Refused;
        let printed = match self.output {
            Format::Terminal if is_refusal => Ok(()),
            Format::Terminal => draw(|screen| report.draw(screen, detail)),
            Format::Markdown => print(|out| report.write_markdown(out)),
            Format::Json => print_json(report),
        };
        // Whoever reads the log must see why the command failed, wherever its output went.
        if is_refusal || (self.output != Format::Terminal && report.exit() != Exit::Passed) {
            let _ = report.draw_ending(&mut Screen::new(&mut io::stderr(), false, Screen::DEFAULT_WIDTH));
        }
        let written = self.write_files(report);
        Ok(printed.and(written).map_or_else(|error| error.report().max(report.exit()), |()| report.exit()))
    }

    /// The files that a report goes to.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.junit.iter().chain(&self.html)
    }

    /// Writes `report` to each of [`Self::files`].
    pub fn write_files(&self, report: &Report) -> Result<()> {
        let written =
            self.junit.as_ref().map_or(Ok(()), |path| write_file(path, |out| report.write_junit(out)));
        let page = self.html.as_ref().map_or(Ok(()), |path| crate::write_html(report, path));
        written.and(page.map_err(Error::not_measured))
    }
}
