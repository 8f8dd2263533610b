//! The progress bar of `evalstand run`.

use evalstand_core::event::Event;
use evalstand_core::tally::Counts;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const TEMPLATE: &str = "{bar:24.cyan/dim} {pos}/{len}  {msg}  {elapsed}, {eta} left";

/// Draws on standard error if that is a terminal, and leaves nothing behind.
pub fn observer(is_wanted: bool) -> impl FnMut(&Event) + Send + 'static {
    let is_shown = is_wanted && console::Term::stderr().is_term();
    let (mut bar, mut counts) = (None, Counts::default());
    move |event| match (event, &bar) {
        (Event::Planned(results @ 1..), None) if is_shown => {
            let style =
                ProgressStyle::with_template(TEMPLATE).unwrap_or_else(|_| ProgressStyle::default_bar());
            let new = ProgressBar::new(*results)
                .with_style(style.progress_chars("━━"))
                .with_finish(ProgressFinish::AndClear);
            new.enable_steady_tick(std::time::Duration::from_millis(100));
            bar = Some(new);
        }
        (Event::Result(_, result), Some(bar)) => {
            counts.add(result.status());
            bar.set_message(format!(
                "{} passed, {} failed, {} errors",
                counts.passed, counts.failed, counts.errors
            ));
            bar.inc(1);
        }
        _ => {}
    }
}
