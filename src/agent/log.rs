//! The agent's last words: each call carries them, so that they outlive the server's memory.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, PoisonError},
};

use crate::protocol::{MAX_LOG_LINE_CHARS, MAX_LOG_LINES};

#[derive(Clone, Default)]
pub struct Log {
    lines: Arc<Mutex<VecDeque<String>>>,
    echo: bool,
}

impl Log {
    /// Also prints each line, for whoever watches the console.
    pub fn echoing() -> Self {
        Self { echo: true, ..Self::default() }
    }

    pub fn say(&self, line: impl AsRef<str>) {
        let line = crate::text::blanked(line.as_ref(), MAX_LOG_LINE_CHARS);
        let mut lines = self.lines.lock().unwrap_or_else(PoisonError::into_inner);
        // A retry loop must not push out what led to it.
        if lines.back() == Some(&line) {
            return;
        }
        if self.echo {
            // A console that has gone is no reason to stop.
            let _ = std::io::Write::write_all(&mut std::io::stderr(), format!("rackwright-agent: {line}\n").as_bytes());
        }
        if lines.len() == MAX_LOG_LINES {
            lines.pop_front();
        }
        lines.push_back(line);
    }

    pub fn lines(&self) -> Vec<String> {
        self.lines.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned().collect()
    }
}
