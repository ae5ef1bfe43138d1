//! A BMC's faults. One at a time, so that its strikes can be told apart.

use std::cell::RefCell;

use fastrand::Rng;
use tokio::time::sleep;

use super::Trouble;
use crate::{
    run::{Run, seconds},
    support::{Bmc, Effect, Fault},
};

pub const KINDS: [Trouble; 5] =
    [Trouble::BmcThrottle, Trouble::BmcReboot, Trouble::BmcHang, Trouble::LostSession, Trouble::LostAnswer];

pub struct Gremlin<'a> {
    run: &'a Run,
    bmc: &'a Bmc,
    /// When sessions were ended, as a place in the BMC's log of requests.
    logouts: RefCell<Vec<(Trouble, usize)>>,
}

impl<'a> Gremlin<'a> {
    pub fn new(run: &'a Run, bmc: &'a Bmc) -> Self {
        Self { run, bmc, logouts: RefCell::default() }
    }

    /// Returns once the BMC is well again.
    pub async fn perhaps_strike(&self, chance: f64, mut rng: Rng) {
        if rng.f64() >= chance {
            return;
        }
        let kind = rng.choice(KINDS).unwrap();
        // These let some requests through first, so that they strike at any step of the work.
        let fault = match kind {
            Trouble::BmcThrottle => {
                Fault::new(Effect::Status { code: 429, retry_after: rng.bool().then_some(2) }).skip(rng.usize(..30))
            }
            Trouble::BmcHang => Fault::new(Effect::Hang).skip(rng.usize(..30)),
            Trouble::LostAnswer => {
                let fault = Fault::new(if rng.bool() { Effect::ActThenDrop } else { Effect::ActThenHang });
                let fault = if rng.u8(..4) == 0 { fault.method("PATCH") } else { fault.path("/Actions/") };
                fault.skip(rng.usize(..3)).times(rng.usize(1..=3))
            }
            _ => return self.end_sessions(kind, rng).await,
        };
        let before = self.bmc.strikes();
        self.bmc.inject(fault);
        sleep(seconds(&mut rng, 3..30)).await;
        self.bmc.clear_faults();
        self.run.struck(kind, self.bmc.strikes() - before);
    }

    async fn end_sessions(&self, kind: Trouble, mut rng: Rng) {
        sleep(seconds(&mut rng, 0..3)).await;
        if kind == Trouble::BmcReboot {
            self.bmc.unplug().await;
            sleep(seconds(&mut rng, 2..20)).await;
        }
        self.bmc.expire_sessions();
        self.logouts.borrow_mut().push((kind, self.bmc.requests().len()));
        self.bmc.plug_in().await.unwrap();
    }

    /// A session was lost only if its token came again.
    pub fn count_lost_sessions(&self) {
        let requests = self.bmc.requests();
        for (kind, place) in self.logouts.take() {
            let next = requests[place..].iter().find(|request| request.token && request.handled);
            self.run.struck(kind, usize::from(next.is_some_and(|request| request.status == Some(401))));
        }
    }
}
