//! Whether the promises hold while everything fails. Run it through `hack/bench chaos`; docs/chaos.md has the method.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[allow(dead_code, unused_imports, reason = "the tests use more of it")]
#[path = "../../tests/cluster/support/mod.rs"]
mod support;

mod deployment;
mod faults;
mod host;
mod judge;
mod rack;
mod relay;
mod report;
mod run;
mod user;
mod whims;

use std::{process::ExitCode, time::Duration};

use deployment::Deployment;
use fastrand::Rng;
use faults::{Trouble, api_server::ApiServer};
use futures::future::join_all;
use judge::{Role, Story};
use rack::Catalogue;
use report::Table;
use run::{Run, Settings};
use support::World;
use tokio::{join, select, time::sleep};
use user::{Site, User};

/// Longer than the controller's poll, so that every host is looked at again and has to stay as it is.
const QUIET: Duration = Duration::from_secs(70);

#[tokio::main]
async fn main() -> ExitCode {
    let settings = Settings::from_environment();
    let Settings { seed, hosts, replicas, chaos, .. } = settings;
    println!("SEED={seed} HOSTS={hosts} REPLICAS={replicas} CHAOS_SECONDS={}\n", chaos.as_secs());
    let mut rng = Rng::with_seed(seed);
    let mut world = World::stopped().await;
    world.spoiled = true;
    let catalogue = Catalogue::publish(&world);
    let spare = rack::server(hosts + 1, Role::Worker).await;
    let servers = join_all((1..=hosts).map(|number| rack::server(number, whims::role(number)))).await;

    let run = Run::begin(settings, world);
    run.say(format!("The logs are in {}", run.logs().display()));
    let api_server = ApiServer::new(&run).await;
    let mut deployment = Deployment::start(&run, &api_server.kubeconfig).await;
    let site = Site { run: &run, catalogue: &catalogue, spare: &spare };
    let user = |(number, bmc)| User::new(site, number, whims::role(number), bmc, rng.fork());
    let mut users: Vec<_> = (1..).zip(&servers).map(user).collect();

    let (api_luck, controller_luck) = (rng.fork(), rng.fork());
    let users_and_api_server = async {
        join!(join_all(users.iter_mut().map(User::act)), api_server.misbehave(api_luck));
        run.say("The users have finished");
        sleep(QUIET).await;
    };
    let controllers = async {
        faults::controller::misbehave(&run, &mut deployment, controller_luck).await;
        loop {
            deployment.tend().await;
        }
    };
    select! {
        () = users_and_api_server => {}
        () = controllers => {}
    }

    let copies = users.iter().map(|user| user.copies_made).sum();
    users.push(User::new(site, hosts + 1, Role::Worker, &spare, rng));
    let stories = join_all(users.into_iter().map(User::tell)).await;
    let table = conclude(&run, &deployment, &stories, copies);
    table.print();
    if table.failed { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

fn conclude(run: &Run, deployment: &Deployment, stories: &[Story], copies: usize) -> Table {
    // A 410 travels inside a watch that has answered 200, so no metric shows it.
    run.struck(Trouble::ExpiredWatch, deployment.logged("the watch of hosts has expired"));
    let breaches: Vec<_> = stories.iter().map(judge::judge).collect();
    for (number, (story, breaches)) in (1..).zip(stories.iter().zip(&breaches)) {
        let path = run.logs().join(format!("server-{number}.txt"));
        report::write_evidence(&path, story, breaches);
        if let Some(first) = breaches.first() {
            run.say(format!("{:?}: {}; see {}", first.kind, first.what, path.display()));
        }
    }

    let mut table = Table::default();
    let kinds = [faults::controller::kinds(run.settings.replicas), &faults::api_server::KINDS, &faults::bmc::KINDS];
    kinds.concat().into_iter().for_each(|kind| table.wants_some(kind.name(), run.strikes(kind)));
    table.add_work(stories);
    table.wants_some("Copies made", copies);
    table.add_verdict(&breaches);
    table.wants_none("Panics in the controller", deployment.logged("panicked"));
    table.add_reasons(stories);
    table
}
