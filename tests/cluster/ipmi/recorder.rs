//! An `ipmitool` on the controller's PATH that notes how it was started, and then becomes the real one.

use std::{fs, net::SocketAddr, path::PathBuf};

use super::wrapper;
use crate::support::*;

const SCRIPT: &str = r#"#!/usr/bin/env bash
here=${0%/*} all=$* && port=${all#* -p } && port=${port%% *}
mapfile -d '' -t words </proc/$$/cmdline
requests=$(</dev/stdin)
echo "$$ ${words[*]} ${requests//$'\n'/; }" >>"$here/$port.runs"
[[ ! -e $here/$port.instead ]] || source "$here/$port.instead"
exec "$here/real" "$@" <<<"$requests"
"#;

pub struct Recorder(PathBuf);

impl Recorder {
    /// Takes effect at the controller's next start.
    pub fn install(world: &mut World) -> Self {
        Self(wrapper::install(world, SCRIPT))
    }

    /// For each process: its id, `/proc/PID/cmdline`, and its requests.
    pub fn runs(&self, bmc: SocketAddr) -> Vec<String> {
        let runs = fs::read_to_string(self.0.join(format!("{}.runs", bmc.port()))).unwrap_or_default();
        runs.lines().map(str::to_owned).collect()
    }

    /// Shell commands that come before the real program, for this BMC.
    pub fn interfere(&self, bmc: SocketAddr, commands: &str) {
        fs::write(self.0.join(format!("{}.instead", bmc.port())), commands).unwrap();
    }
}
