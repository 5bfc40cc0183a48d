//! The progress bar.

use std::io::{self, IsTerminal};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::Job;

/// Shorter work shows no bar.
const DELAY: Duration = Duration::from_millis(400);
const REDRAW: Duration = Duration::from_millis(100);

pub fn show_until_it_ends(job: &Job) {
    if !io::stderr().is_terminal() || job.ends_within(DELAY) {
        return;
    }
    let template = match job.progress().total() {
        Some(_) => "{wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left",
        // It would overwrite what the user types.
        None if io::stdin().is_terminal() => return,
        None => "{spinner} {decimal_bytes} read; still open: {msg}",
    };
    let style = ProgressStyle::with_template(template).expect("the templates are valid");
    let bar = ProgressBar::no_length().with_style(style);
    while !job.ends_within(REDRAW) {
        bar.set_message(job.progress().open_sources().join(", "));
        bar.update(|state| {
            state.set_len(job.progress().total().unwrap_or(0));
            state.set_pos(job.progress().read());
        });
    }
    bar.finish_and_clear();
}
