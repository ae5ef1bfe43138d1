//! The tasks that another program has left on a BMC.

use std::sync::Arc;

use crate::{
    bmc::Bmc,
    lifecycle::{BmcFailure, setup::TaskState},
};

/// One that begins only with the server's next start does not count: nothing would end the wait for it.
pub async fn any_running(bmc: Arc<dyn Bmc>) -> Result<bool, BmcFailure> {
    let Some(setup) = bmc.setup() else { return Ok(false) };
    for link in setup.open_tasks().await? {
        if matches!(setup.task(&link).await?, TaskState::Running { .. }) {
            return Ok(true);
        }
    }
    Ok(false)
}
