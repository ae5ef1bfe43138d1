//! Who has a provisioning slot, and who is next. It knows only what hosts have stored.

use std::{
    collections::{BTreeSet, HashMap},
    num::NonZeroU32,
};

use jiff::Timestamp;

use crate::{identity::Uid, lifecycle::slots::Demand};

#[derive(Default)]
pub struct Queue {
    /// Nothing until it is opened.
    capacity: usize,
    /// Those not in `waiting` have a slot, whether or not they have stored that yet.
    demands: HashMap<Uid, Demand>,
    waiting: BTreeSet<(Timestamp, Uid)>,
}

impl Queue {
    pub fn open(&mut self, limit: Option<NonZeroU32>) {
        self.capacity = limit.map_or(usize::MAX, |limit| limit.get() as usize);
    }

    /// A grant lasts until a stored version gives it up. A write that would still use it is of an older version, and fails.
    pub fn observe(&mut self, uid: &Uid, demand: Option<Demand>) {
        let old = match demand {
            Some(demand) => self.demands.insert(uid.clone(), demand),
            None => self.demands.remove(uid),
        };
        if old == demand {
            return;
        }
        if let Some(Demand::WaitingSince(since)) = old {
            self.waiting.remove(&(since, uid.clone()));
        }
        if let Some(Demand::WaitingSince(since)) = demand {
            self.waiting.insert((since, uid.clone()));
        }
    }

    /// Gives a free slot to the host that has waited longest.
    pub fn grant(&mut self) -> Option<Uid> {
        if self.is_full() { None } else { self.waiting.pop_first().map(|(_, uid)| uid) }
    }

    /// For a host that has not asked: whether it would get one.
    pub fn has_slot_for(&self, uid: &Uid) -> bool {
        match self.demands.get(uid) {
            Some(Demand::Held) => true,
            Some(Demand::WaitingSince(since)) => !self.waiting.contains(&(*since, uid.clone())),
            None => !self.is_full(),
        }
    }

    fn is_full(&self) -> bool {
        self.demands.len() - self.waiting.len() >= self.capacity
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn since(second: i64) -> Option<Demand> {
        Some(Demand::WaitingSince(Timestamp::from_second(second).unwrap()))
    }

    fn tell(queue: &mut Queue, name: &str, demand: Option<Demand>) -> Vec<String> {
        queue.observe(&Uid(name.into()), demand);
        std::iter::from_fn(|| queue.grant()).map(|uid| uid.0).collect()
    }

    #[test]
    fn slots_go_in_the_order_of_asking_and_only_as_they_are_given_back() {
        let mut queue = Queue::default();
        // As after a restart with a lower limit, and with the holders listed last.
        let held = Some(Demand::Held);
        for (name, demand) in [("late", since(3)), ("early", since(2)), ("a", held), ("b", held), ("c", held)] {
            assert!(tell(&mut queue, name, demand).is_empty());
        }
        queue.open(NonZeroU32::new(2));
        assert!(tell(&mut queue, "a", None).is_empty());
        assert_eq!(tell(&mut queue, "b", None), ["early"]);
        // Neither another version of the host nor an older demand takes a grant away.
        for (name, demand) in [("early", since(2)), ("resumed", since(1)), ("early", held)] {
            assert!(tell(&mut queue, name, demand).is_empty());
            let has_slot = ["early", "resumed", "late", "new"].map(|name| queue.has_slot_for(&Uid(name.into())));
            assert_eq!(has_slot, [true, false, false, false]);
        }
        assert_eq!(tell(&mut queue, "c", since(4)), ["resumed"]);
        assert_eq!(tell(&mut queue, "resumed", None), ["late"]);
        assert_eq!(tell(&mut queue, "early", None), ["c"]);
    }
}
