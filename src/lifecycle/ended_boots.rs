//! The boots of one host that were seen to end. A token follows from its boot's id, so an edit that puts an old boot back
//! into the record would make its token good again.

use jiff::Timestamp;

use super::record::Record;

/// Whoever may edit a host could otherwise make this grow without end.
const MOST: usize = 64;

#[derive(Clone, Debug, Default)]
pub struct EndedBoots(Vec<Timestamp>);

impl EndedBoots {
    /// These, and the boot that ended between two versions of the record.
    pub fn and(&self, before: &Record, after: &Record) -> Self {
        let boot = before.agent.as_ref().map(|boot| boot.id);
        let going_on = after.agent.as_ref().filter(|boot| !boot.over);
        let ended = boot.filter(|id| going_on.is_none_or(|boot| boot.id != *id) && !self.0.contains(id));
        Self(ended.into_iter().chain(self.0.iter().copied()).take(MOST).collect())
    }

    pub fn has_that_of(&self, record: &Record) -> bool {
        record.agent.as_ref().is_some_and(|boot| self.0.contains(&boot.id))
    }
}
