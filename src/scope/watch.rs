//! Several watches that read as one: the objects between `Init` and `InitDone` are all that there are, in all of them.
//!
//! So when one has to list again, all do. The other way would be to remember every object here, and that would still
//! miss those which a reader has from requests of its own.

use std::{
    fmt::Debug,
    pin::Pin,
    task::{Context, Poll},
};

use futures::{Stream, StreamExt, stream::BoxStream};
use kube::{
    Api, Resource,
    runtime::{
        WatchStreamExt,
        watcher::{Config, Event, Result, watcher},
    },
};
use serde::de::DeserializeOwned;

/// The events of a watcher with the usual back-off, but for one thing. While a namespace is slow to be listed, changes
/// in the others go on coming: as `InitApply`, and as `Delete`, which takes an object off the list again. Never ends.
pub fn watch<K>(apis: Vec<Api<K>>, config: Config) -> BoxStream<'static, Result<Event<K>>>
where
    K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
{
    let begin = |api: Api<K>| -> Begin<K> {
        let config = config.clone();
        Box::new(move || watcher(api.clone(), config.clone()).default_backoff().boxed())
    };
    Joined::new(apis.into_iter().map(begin)).boxed()
}

type Begin<K> = Box<dyn Fn() -> BoxStream<'static, Result<Event<K>>> + Send>;

struct Joined<K> {
    members: Vec<Member<K>>,
    begun: bool,
    /// Who is asked first, so that a busy namespace starves no other.
    turn: usize,
}

struct Member<K> {
    begin: Begin<K>,
    events: BoxStream<'static, Result<Event<K>>>,
    stage: Stage,
}

/// What a member has given to the latest list.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Nothing,
    Part,
    Whole,
}

impl<K> Joined<K> {
    fn new(members: impl Iterator<Item = Begin<K>>) -> Self {
        let members = members.map(|begin| Member { events: begin(), begin, stage: Stage::Nothing });
        Self { members: members.collect(), begun: false, turn: 0 }
    }

    fn translate(&mut self, from: usize, event: Event<K>) -> Option<Event<K>> {
        match event {
            // One that fails again and again before its first object must not make the others list again and again.
            Event::Init if self.members[from].stage == Stage::Nothing => None,
            Event::Init => {
                for (index, member) in self.members.iter_mut().enumerate() {
                    if index != from && member.stage != Stage::Nothing {
                        member.events = (member.begin)();
                    }
                    member.stage = Stage::Nothing;
                }
                Some(Event::Init)
            }
            Event::InitApply(object) => {
                self.members[from].stage = Stage::Part;
                Some(Event::InitApply(object))
            }
            Event::InitDone => {
                self.members[from].stage = Stage::Whole;
                self.is_listed().then_some(Event::InitDone)
            }
            Event::Apply(object) if !self.is_listed() => Some(Event::InitApply(object)),
            change @ (Event::Apply(_) | Event::Delete(_)) => Some(change),
        }
    }

    fn is_listed(&self) -> bool {
        self.members.iter().all(|member| member.stage == Stage::Whole)
    }
}

impl<K> Stream for Joined<K> {
    type Item = Result<Event<K>>;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let this = self.get_mut();
        if !std::mem::replace(&mut this.begun, true) {
            return Poll::Ready(Some(Ok(Event::Init)));
        }
        for _ in 0..this.members.len() {
            let from = this.turn;
            this.turn = (from + 1) % this.members.len();
            while let Poll::Ready(Some(item)) = this.members[from].events.poll_next_unpin(context) {
                if let Some(item) = item.map(|event| this.translate(from, event)).transpose() {
                    return Poll::Ready(Some(item));
                }
            }
        }
        Poll::Pending
    }
}

#[cfg(test)]
mod tests {
    use std::{
        collections::{BTreeSet, VecDeque},
        sync::{Arc, Mutex},
    };

    use futures::{FutureExt, stream};
    use kube::runtime::watcher::Error;

    use super::*;

    /// Its namespace, and its name.
    type Object = (usize, u8);

    #[derive(Default)]
    struct Namespace {
        objects: BTreeSet<Object>,
        unsent: VecDeque<Result<Event<Object>>>,
        /// How many of them may be sent now.
        due: usize,
        watchers: usize,
    }

    impl Namespace {
        fn list(&mut self) {
            let objects = self.objects.iter().copied().map(Event::InitApply);
            self.unsent = [Event::Init].into_iter().chain(objects).chain([Event::InitDone]).map(Ok).collect();
        }

        fn toggle(&mut self, object: Object) {
            let made = !self.objects.remove(&object) && self.objects.insert(object);
            self.unsent.push_back(Ok(if made { Event::Apply(object) } else { Event::Delete(object) }));
        }

        fn fail(&mut self) {
            self.list();
            self.unsent.push_front(Err(Error::NoResourceVersion));
        }
    }

    /// Reads the events as the controllers do.
    struct Rig {
        namespaces: Vec<Arc<Mutex<Namespace>>>,
        events: Joined<Object>,
        list: Option<BTreeSet<Object>>,
        known: Option<BTreeSet<Object>>,
    }

    impl Rig {
        /// Each namespace has the object 0.
        fn new(count: usize) -> Self {
            let namespace = |index| Namespace { objects: [(index, 0)].into(), ..Namespace::default() };
            let namespaces: Vec<_> = (0..count).map(|index| Arc::new(Mutex::new(namespace(index)))).collect();
            let begin = |shared: Arc<Mutex<Namespace>>| -> Begin<Object> {
                Box::new(move || {
                    let shared = shared.clone();
                    shared.lock().unwrap().list();
                    shared.lock().unwrap().watchers += 1;
                    let next = move |_: &mut Context<'_>| {
                        let mut namespace = shared.lock().unwrap();
                        let Some(due) = namespace.due.checked_sub(1) else { return Poll::Pending };
                        namespace.due = due;
                        namespace.unsent.pop_front().map_or(Poll::Pending, |item| Poll::Ready(Some(item)))
                    };
                    stream::poll_fn(next).boxed()
                })
            };
            Self { events: Joined::new(namespaces.iter().cloned().map(begin)), namespaces, list: None, known: None }
        }

        fn deliver(&mut self, index: usize, count: usize) {
            self.namespaces[index].lock().unwrap().due = count;
            while let Some(item) = self.events.next().now_or_never() {
                match item.unwrap() {
                    Ok(Event::Init) => self.list = Some(BTreeSet::new()),
                    Ok(Event::InitApply(object)) => self.list.as_mut().unwrap().extend([object]),
                    Ok(Event::InitDone) => self.known = Some(self.list.take().unwrap()),
                    Ok(Event::Apply(object)) => {
                        assert!(self.list.is_none(), "a change that the list would undo");
                        self.known.as_mut().unwrap().insert(object);
                    }
                    Ok(Event::Delete(object)) => {
                        for objects in self.list.iter_mut().chain(&mut self.known) {
                            objects.remove(&object);
                        }
                    }
                    Err(_) => {}
                }
            }
            self.namespaces[index].lock().unwrap().due = 0;
        }
    }

    #[test]
    fn no_order_of_lists_changes_and_failures_loses_an_object_or_keeps_one() {
        for seed in 0..300 {
            let (mut random, count) = (fastrand::Rng::with_seed(seed), 1 + seed as usize % 4);
            let mut rig = Rig::new(count);
            for _ in 0..100 {
                let index = random.usize(..count);
                match random.u8(..12) {
                    0 => rig.namespaces[index].lock().unwrap().fail(),
                    1..4 => rig.namespaces[index].lock().unwrap().toggle((index, random.u8(1..4))),
                    _ => rig.deliver(index, random.usize(1..5)),
                }
                let has_all = |known: &BTreeSet<Object>| (0..count).all(|index| known.contains(&(index, 0)));
                assert!(rig.known.as_ref().is_none_or(has_all), "seed {seed}");
            }
            (0..2 * count).for_each(|turn| rig.deliver(turn % count, 1000));
            let all = rig.namespaces.iter().flat_map(|namespace| namespace.lock().unwrap().objects.clone());
            assert_eq!(rig.known, Some(all.collect()), "seed {seed}");
        }
    }

    #[test]
    fn a_namespace_that_cannot_be_listed_holds_the_list_open_and_costs_the_others_nothing() {
        let mut rig = Rig::new(2);
        rig.deliver(0, 1000);
        for name in 1..4 {
            rig.namespaces[1].lock().unwrap().fail();
            rig.deliver(1, 2);
            rig.namespaces[0].lock().unwrap().toggle((0, name));
            rig.deliver(0, 1000);
        }
        assert_eq!((rig.known, rig.list), (None, Some((0..4).map(|name| (0, name)).collect())));
        assert_eq!(rig.namespaces[0].lock().unwrap().watchers, 1);
    }
}
