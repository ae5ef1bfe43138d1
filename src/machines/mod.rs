//! MachineSets, Machines, their Nodes and those Nodes' certificates. Hosts are used through their API alone.
//!
//! Watches keep a [`View`], `plan` turns the whole of it into the writes that are missing, and this loop sends them.
//! So no change can be overlooked, and deciding reads nothing from an API server. Every write names the version that it
//! was decided on, and its object is left alone until the view shows another.

mod census;
mod connection;
mod dns;
mod drain;
#[cfg(test)]
mod fuzz;
mod guest;
mod kubeconfig;
mod plan;
mod view;
mod watch;
mod write;

use std::{
    collections::{HashMap, HashSet},
    hash::Hash,
    sync::Arc,
    time::{Duration, Instant},
};

use connection::Connection;
use jiff::Timestamp;
pub use plan::Bootstrappers;
use plan::{Notice, Plan};
use tokio::{sync::mpsc, task::JoinSet};
use view::{ClusterId, DrainTarget, Jobs, Perishable, View};

use crate::scope::Scope;

/// Changes that come within this time are decided on together.
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
const TICK: Duration = Duration::from_millis(500);

/// The cluster that has the Machines, and the part of it that is ours.
#[derive(Clone)]
struct Home {
    client: kube::Client,
    scope: Scope,
}

struct State {
    view: View,
    connections: HashMap<ClusterId, Arc<Connection>>,
}

type Edit = Box<dyn FnOnce(&mut State) + Send>;

/// How other tasks change the state: between two plans.
#[derive(Clone)]
struct Editor(mpsc::UnboundedSender<Edit>);

impl Editor {
    fn edit(&self, edit: impl FnOnce(&mut State) + Send + 'static) {
        let _ = self.0.send(Box::new(edit));
    }

    /// Starts those of the `wanted` jobs that are due. Gives whether any job is left.
    fn run_due<K: Clone + Eq + Hash + Send + 'static, F: Future<Output: Perishable + Send> + Send + 'static>(
        &self,
        view: &mut View,
        jobs: fn(&mut View) -> &mut Jobs<K, F::Output>,
        wanted: HashSet<K>,
        start: impl Fn(K) -> F,
    ) -> bool {
        for key in jobs(view).begin_due(wanted, Timestamp::now()) {
            let (work, editor) = (start(key.clone()), self.clone());
            tokio::spawn(async move {
                let result = work.await;
                editor.edit(move |state| jobs(&mut state.view).finish(&key, result, Timestamp::now()));
            });
        }
        !jobs(view).is_empty()
    }
}

struct Runner {
    state: State,
    editor: Editor,
    own: Arc<Connection>,
    home: Home,
    /// Dropping one ends its task.
    watched: HashMap<ClusterId, JoinSet<()>>,
    complaints: HashSet<Notice>,
}

/// Never ends, and may be dropped at any moment.
pub fn controllers(
    config: kube::Config,
    scope: Scope,
    bootstrappers: Bootstrappers,
    listed: impl Fn(),
) -> kube::Result<impl Future<Output = ()>> {
    let own = Arc::new(Connection::new(config)?);
    Ok(async move {
        let (sender, mut edits) = mpsc::unbounded_channel();
        let editor = Editor(sender);
        let home = Home { client: own.client.clone(), scope: scope.clone() };
        let _watches = JoinSet::from_iter([watch::management(home.clone(), editor.clone())]);
        let view = View { scope, ..View::default() };
        let state = State { view, connections: HashMap::from([(ClusterId::Own, own.clone())]) };
        let mut runner = Runner { state, editor, own, home, watched: HashMap::new(), complaints: HashSet::new() };
        let mut waits_for_time = false;
        loop {
            tokio::select! {
                Some(edit) = edits.recv() => edit(&mut runner.state),
                () = tokio::time::sleep(TICK), if waits_for_time => {}
            }
            while let Ok(edit) = edits.try_recv() {
                edit(&mut runner.state);
            }
            let started = Instant::now();
            if runner.state.view.is_listed() {
                listed();
                waits_for_time = runner.round(&bootstrappers, Timestamp::now());
            }
            // However large the fleet, planning takes at most a fifth of a processor.
            tokio::time::sleep(SHORTEST_PAUSE.max(4 * started.elapsed())).await;
        }
    })
}

impl Runner {
    /// Gives whether time alone may change the next plan.
    fn round(&mut self, bootstrappers: &Bootstrappers, now: Timestamp) -> bool {
        self.watch_clusters();
        let State { view, connections } = &mut self.state;
        view.forget_settled_attempts(now);
        let Plan { writes, drains, censuses, lookups, complaints, waits_for_time } =
            plan::plan(view, bootstrappers, now);

        for write in writes {
            if let Some(connection) = connections.get(&write.subject.cluster)
                && view.attempts.begin(write.subject.clone(), write.attempt(), now)
            {
                tokio::spawn(write::send(write, connection.clone(), self.home.clone(), self.editor.clone()));
            }
        }
        let (editor, own) = (&self.editor, &self.own.client);
        let drain = |node: DrainTarget| drain::try_once(connections.get(&node.cluster).cloned(), node);
        let jobs_remain = [
            editor.run_due(view, |view| &mut view.drains, drains, drain),
            editor.run_due(view, |view| &mut view.censuses, censuses, |set| census::take(own.clone(), set)),
            editor.run_due(view, |view| &mut view.lookups, lookups, dns::look_up),
        ];
        for complaint in complaints.difference(&self.complaints) {
            write::announce(&self.home, complaint.clone());
        }
        self.complaints = complaints;
        waits_for_time || !view.attempts.is_empty() || jobs_remain.contains(&true)
    }

    fn watch_clusters(&mut self) {
        let State { view, connections } = &mut self.state;
        let wanted = view.clusters_named();
        self.watched.retain(|id, _| wanted.contains(id));
        view.clusters.retain(|id, _| wanted.contains(id));
        connections.retain(|id, _| wanted.contains(id));
        for id in wanted {
            view.clusters.entry(id.clone()).or_default();
            let start =
                |id: &ClusterId| JoinSet::from_iter([guest::follow(id.clone(), self.own.clone(), self.editor.clone())]);
            self.watched.entry(id).or_insert_with_key(start);
        }
    }
}
