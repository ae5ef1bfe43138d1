//! A watch at a terminal: a few rows that are drawn in place, some of them progress bars.

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::{
    summary::{Report, Work},
    text,
};
use crate::cli::output::{self, cell};

const BARS: usize = 10;
const GROUPS: usize = 6;

pub struct Screen {
    all: MultiProgress,
    rows: Vec<ProgressBar>,
}

enum Row {
    Text(String),
    Bar { percent: u64, words: String },
}

impl Screen {
    /// `None` unless standard output is a terminal that can move its cursor.
    pub fn open() -> Option<Self> {
        let target = ProgressDrawTarget::stdout();
        (!target.is_hidden()).then(|| Self { all: MultiProgress::with_draw_target(target), rows: Vec::new() })
    }

    pub fn show(&mut self, report: &Report, place: Option<&str>) {
        let wanted = rows(report, place);
        for spare in self.rows.split_off(wanted.len().min(self.rows.len())) {
            self.all.remove(&spare);
        }
        self.rows.resize_with(wanted.len(), || self.all.add(ProgressBar::new(100)));
        for (bar, row) in self.rows.iter().zip(wanted) {
            let (template, percent, words) = match row {
                Row::Text(words) => ("{wide_msg}", 0, words),
                Row::Bar { percent, words } => ("[{bar:20}] {wide_msg}", percent, words),
            };
            let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
            bar.set_style(style.progress_chars("=> "));
            bar.set_position(percent);
            bar.set_message(words);
        }
        // Drawing is rate-limited, so the last rows may not have been drawn yet.
        self.rows.iter().take(1).for_each(ProgressBar::force_draw);
    }

    /// It stays above the rows.
    pub fn remark(&self, words: &str) {
        let _ = self.all.println(words);
    }
}

/// The last picture stays on the terminal.
impl Drop for Screen {
    fn drop(&mut self) {
        self.all.set_draw_target(ProgressDrawTarget::hidden());
        let _ = output::print("\n");
    }
}

/// What matters most comes first, as a terminal that is too low loses the end.
fn rows(report: &Report, place: Option<&str>) -> Vec<Row> {
    let percent = (report.at_rest * 100).checked_div(report.hosts).unwrap_or_default() as u64;
    let states: Vec<String> = report.states.iter().map(|(state, count)| format!("{count} {state}")).collect();
    let mut lines = vec![states.join(", ")];
    lines.extend(report.errors.iter().take(GROUPS).map(|group| {
        format!("{} in error: {}: {}", group.count, cell(&group.title), text::some_names(group.hosts.iter(), place))
    }));
    lines.extend(text::more(report.errors.len(), GROUPS).map(|more| format!("{more} causes")));
    if !report.overdue.is_empty() {
        let names = text::some_names(report.overdue.iter().map(|work| &work.host), place);
        lines.push(format!("{} past their deadline: {names}", report.overdue.len()));
    }
    if !report.unattended.is_empty() {
        let names = text::some_names(report.unattended.iter().map(|it| &it.host), place);
        lines.push(format!("{} unattended (is the controller running?): {names}", report.unattended.len()));
    }
    let bar = |work: &Work| Row::Bar {
        percent: work.percent.unwrap_or_default().into(),
        words: format!("{} {}: {}", text::name(&work.host, place), work.state, cell(&work.activity)),
    };
    let mut rows = vec![Row::Bar { percent, words: text::headline(report, place) }];
    rows.extend(lines.into_iter().map(Row::Text));
    rows.extend(report.working.iter().take(BARS).map(bar));
    rows.extend(text::more(report.working.len(), BARS).map(|more| Row::Text(format!("{more} at work"))));
    rows
}
