//! One check of one host. It writes nothing to the BMC, and to the cluster only what has changed.

use jiff::Timestamp;

use super::{
    Turn,
    store::{Slot, Trouble},
};
use crate::{
    bmc::Bmc,
    lifecycle::{
        BmcFailure, Cause, Query,
        baseline::{Answers, Report, Review, Survey, Suspects},
    },
};

/// `None` if it came to nothing, for a reason that will pass or that the host's status shows already.
pub async fn run(turn: &Turn, bmc: &dyn Bmc, suspects: &Suspects) -> Option<(Report, Suspects)> {
    match attempt(turn, bmc, suspects).await {
        Ok(outcome) => Some(outcome),
        Err(Trouble::Lasting(why)) => Some((Report::NoBaseline(why), Suspects::default())),
        Err(Trouble::Passing(why)) => {
            tracing::info!(why, "the check against the baseline is put off");
            None
        }
    }
}

async fn attempt(turn: &Turn, bmc: &dyn Bmc, suspects: &Suspects) -> Result<(Report, Suspects), Trouble> {
    let order = &turn.order;
    let slot = Slot::fetch(&turn.context.client, &turn.host, &turn.uid).await?;
    let old = slot.baseline(order)?;
    let survey = Survey::of(&ask(turn, bmc).await?, order.running);
    let glance = bmc.read(&Query::Glance(order.system.clone())).await;
    if !glance.is_ok_and(|reading| order.fits(&reading)) || !turn.is_wanted() {
        return Err(changed());
    }
    let Some(review) = Review::of(old.as_ref(), &survey, order, suspects, Timestamp::now()) else {
        return Ok((Report::NothingRead, Suspects::default()));
    };
    if old.as_ref() != Some(&review.baseline) || !slot.is_owned() {
        slot.put(&review.baseline).await?;
    }
    Ok((review.report(), review.suspects))
}

async fn ask(turn: &Turn, bmc: &dyn Bmc) -> Result<Answers, Trouble> {
    let system = &turn.order.system;
    let mut answers = Answers { inventory: answer(turn, bmc.inventory(system).await)?, ..Answers::default() };
    if let Some(setup) = bmc.setup() {
        answers.versions = answer(turn, setup.versions(system).await)?;
        answers.bios = answer(turn, setup.bios(system).await)?;
        answers.secure_boot = answer(turn, setup.secure_boot(system).await)?;
    }
    Ok(answers)
}

/// An error means that the BMC is to be asked no more.
fn answer<T>(turn: &Turn, result: Result<T, BmcFailure>) -> Result<Option<T>, Trouble> {
    match result {
        Err(failure) if failure.cause == Cause::Credentials => Err(Trouble::Passing(failure.message)),
        _ if !turn.is_wanted() => Err(changed()),
        result => Ok(result.inspect_err(|error| tracing::info!(%error, "a part of the server was not read")).ok()),
    }
}

fn changed() -> Trouble {
    Trouble::Passing("the host or its server changed meanwhile".into())
}
