//! The I/O of [`crate::lifecycle::firmware`].

mod memory;
mod objects;
mod schema;

use std::{sync::Arc, time::Duration};

use futures::future::BoxFuture;
use tokio::time::Instant;

pub use self::memory::Memory;
use super::{
    Context,
    pass::{Halt, Learned, Pass},
};
use crate::{
    bmc::{Bmc, Setup},
    lifecycle::{
        BmcFailure, Cause, Host,
        firmware::{Effect, Need, Reads},
        setup::TaskState,
    },
};

/// After a reading as slow as this, the proof that it is the right machine would be too old for a write.
const SLOW_READING: Duration = Duration::from_secs(1);

type Reply<'a, T> = BoxFuture<'a, Result<T, BmcFailure>>;

pub async fn observe(pass: &mut Pass<'_>, need: Need) -> Result<(), Halt> {
    let memory = &pass.context.firmware;
    if pass.seen.firmware.reads.after != pass.seen.performed.len() {
        pass.seen.firmware.reads = Reads { after: pass.seen.performed.len(), ..Reads::default() };
    }
    match need {
        Need::Objects => pass.seen.firmware.objects = Some(objects::load(pass.context, &pass.host).await),
        Need::Answer { asked, run } => {
            pass.seen.firmware.answer = Some((asked, memory.answer(&pass.host.name, asked, run)));
        }
        Need::Turn => pass.seen.firmware.turn = Some(!pass.context.intake.is_crowded() && memory.take_a_turn()),
        Need::Bios(system) => {
            let bios = read(pass, None, |setup| Box::pin(async move { setup.bios(&system).await })).await?;
            pass.seen.firmware.reads.bios = Some(bios);
        }
        Need::Schema(system) => pass.seen.firmware.reads.schema = Some(schema::find(pass, system).await?),
        Need::Versions(system) => {
            let versions =
                read(pass, Default::default(), |setup| Box::pin(async move { setup.versions(&system).await })).await?;
            pass.seen.firmware.reads.versions = Some(versions);
        }
        Need::SecureBoot(system) => {
            let state = read(pass, None, |setup| Box::pin(async move { setup.secure_boot(&system).await })).await?;
            pass.seen.firmware.reads.secure_boot = Some(state);
        }
        Need::Raid(system) => {
            let raid = read(pass, Vec::new(), |setup| Box::pin(async move { setup.raid(&system).await })).await?;
            pass.seen.firmware.reads.raid = Some(raid);
        }
        Need::Task(link) => {
            let key = link.clone();
            let state = read(pass, TaskState::Gone, |setup| Box::pin(async move { setup.task(&link).await })).await?;
            pass.seen.firmware.reads.tasks.insert(key, state);
        }
        Need::OpenTasks => {
            pass.seen.firmware.reads.open_tasks = Some(read(pass, Vec::new(), |setup| setup.open_tasks()).await?);
        }
        Need::Publish(publication) => objects::publish(pass, *publication).await?,
        Need::Adopt => objects::adopt(pass).await?,
    }
    Ok(())
}

/// `otherwise` stands for a BMC that knows nothing of a server's set-up.
async fn read<T: Send + 'static>(
    pass: &mut Pass<'_>,
    otherwise: T,
    ask: impl for<'a> FnOnce(&'a dyn Setup) -> Reply<'a, T> + Send + 'static,
) -> Result<Result<T, BmcFailure>, Halt> {
    let (bmc, began) = (pass.connected(), Instant::now());
    let reading = async move {
        match bmc?.setup() {
            Some(setup) => ask(setup).await,
            None => Ok(otherwise),
        }
    };
    let result = pass.look("Reading the server's set-up from the BMC", reading).await?;
    if let Err(failure) = &result {
        tracing::info!(%failure, "cannot read the server's set-up");
    }
    if began.elapsed() > SLOW_READING {
        pass.seen.reading = None;
    }
    Ok(result)
}

/// Runs after the record was stored and the machine confirmed. The answer is kept beyond the pass, which an edit may
/// end before it has been stored.
pub async fn perform(
    context: Arc<Context>,
    bmc: Arc<dyn Bmc>,
    host: Host,
    system: String,
    effect: Effect,
) -> Result<Learned, BmcFailure> {
    context.firmware.note_request(&host.name, effect.asked, None);
    let answer = match bmc.setup() {
        Some(setup) => setup.start(&system, &effect.change).await,
        None => Err(BmcFailure { cause: Cause::Refused, message: "only a Redfish BMC can do that".into() }),
    };
    if let Err(failure) = &answer {
        tracing::warn!(%failure, "a request to change the server's set-up failed");
    }
    context.firmware.note_request(&host.name, effect.asked, Some(answer.clone()));
    answer.map(|_| Box::new(|_: &mut _| {}) as Learned)
}
