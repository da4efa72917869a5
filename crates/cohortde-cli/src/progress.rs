//! The terminal: a progress bar, Ctrl-C, and printing.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

use cohortde::Monitor;
use indicatif::{ProgressBar, ProgressStyle};

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// A bar on standard error, which is drawn only on a terminal.
pub(crate) struct Progress(ProgressBar);

impl Progress {
    pub fn new() -> Self {
        // The first Ctrl-C stops cleanly; a second does not wait. If the handler cannot be set,
        // the signal ends the process as usual, and earlier results are still whole.
        let _ = ctrlc::set_handler(|| {
            if INTERRUPTED.swap(true, Ordering::Relaxed) {
                std::process::exit(130);
            }
        });
        let style = ProgressStyle::with_template("{msg:24} {wide_bar} {percent:>3}% {elapsed}");
        Self(ProgressBar::new(1).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar())))
    }

    pub fn clear(&self) {
        self.0.finish_and_clear();
    }

    /// Prints lines to standard output, which may have been closed, as by `head`.
    pub fn print(&self, lines: impl IntoIterator<Item = String>) {
        self.clear();
        let text: String = lines.into_iter().map(|line| printable(&line) + "\n").collect();
        let _ = std::io::stdout().write_all(text.as_bytes());
    }
}

impl Monitor for Progress {
    fn begin(&self, stage: &str, total: u64) {
        self.0.reset();
        self.0.set_length(total);
        self.0.set_message(printable(stage));
    }

    fn advance(&self, steps: u64) {
        self.0.inc(steps);
    }

    fn is_cancelled(&self) -> bool {
        INTERRUPTED.load(Ordering::Relaxed)
    }
}

/// One line in which the user's text cannot act as a terminal's control codes.
pub(crate) fn printable(text: &str) -> String {
    let shown =
        |c: char| if c.is_control() { c.escape_default().to_string() } else { c.to_string() };
    text.chars().map(shown).collect()
}
