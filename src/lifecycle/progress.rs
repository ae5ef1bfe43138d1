//! The message of the condition `Progressing`, which is the only place where a wait's deadline is stored.

use jiff::Timestamp;

use super::host::stamp;

const UNTIL: &str = ", until ";
const AT_THE_LATEST: &str = " at the latest";

#[derive(Clone, Debug, PartialEq)]
pub struct Progress {
    /// With its percentage, if it has one.
    pub activity: String,
    pub percent: Option<u8>,
    pub deadline: Option<Timestamp>,
}

pub fn with_deadline(reason: &str, deadline: Timestamp) -> String {
    format!("{reason}{UNTIL}{}{AT_THE_LATEST}", stamp(deadline).0)
}

impl Progress {
    pub fn read(message: &str) -> Self {
        let parts = message.strip_suffix(AT_THE_LATEST).and_then(|rest| rest.rsplit_once(UNTIL));
        let wait = parts.and_then(|(reason, time)| Some((reason, time.parse::<Timestamp>().ok()?)));
        let activity = wait.map_or(message, |(reason, _)| reason);
        let number = activity.strip_suffix('%').and_then(|rest| rest.rsplit_once(": "));
        let percent = number.and_then(|(_, number)| number.parse::<u8>().ok()).filter(|percent| *percent <= 100);
        Self { activity: activity.to_owned(), percent, deadline: wait.map(|(_, deadline)| deadline) }
    }

    pub fn is_overdue(&self, now: Timestamp) -> bool {
        self.deadline.is_some_and(|deadline| now > deadline)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lifecycle::agent;

    #[test]
    fn what_is_written_is_read_back() {
        let deadline = Timestamp::from_second(1_800_000_000).unwrap();
        let step = agent::progress("Writing, until done", Some(42));
        let expected = Progress { activity: step.clone(), percent: Some(40), deadline: Some(deadline) };
        assert_eq!(Progress::read(&with_deadline(&step, deadline)), expected);

        for plain in ["Powering on", "Waiting, until soon at the latest", "Flashing: 200%"] {
            assert_eq!(Progress::read(plain), Progress { activity: plain.into(), percent: None, deadline: None });
        }
    }
}
