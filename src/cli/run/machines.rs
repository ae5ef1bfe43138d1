//! The flags of the MachineSet, Machine and Node controllers.

use clap::builder::BoolishValueParser;

use crate::{
    controller::{Readiness, Stage},
    gate,
    machines::{self, Bootstrappers},
    scope::Scope,
};

#[derive(clap::Args)]
#[group(id = "machines")]
pub struct Arguments {
    /// Also serve MachineSets and Machines, link Nodes and approve kubelet certificates. Never where OpenShift's own
    /// controllers run
    #[arg(long, env = "RACKWRIGHT_MACHINE_API", value_parser = BoolishValueParser::new())]
    machine_api: bool,
    /// A user whose requests for a new kubelet's certificate may be approved [default: OpenShift's node-bootstrapper]
    #[arg(
        long,
        env = "RACKWRIGHT_BOOTSTRAP_USER",
        value_name = "NAME",
        value_delimiter = ',',
        requires = "machine_api"
    )]
    #[arg(value_parser = identity)]
    bootstrap_user: Vec<String>,
    /// A group of such users; kubeadm's is system:bootstrappers:kubeadm:default-node-token
    #[arg(
        long,
        env = "RACKWRIGHT_BOOTSTRAP_GROUP",
        value_name = "NAME",
        value_delimiter = ',',
        requires = "machine_api"
    )]
    #[arg(value_parser = identity)]
    bootstrap_group: Vec<String>,
}

impl Arguments {
    pub fn is_asked_for(&self) -> bool {
        self.machine_api
    }

    /// The controllers begin, watches and all, when the gate opens.
    pub fn set_up(
        self,
        config: kube::Config,
        scope: Scope,
        readiness: Readiness,
    ) -> kube::Result<Option<impl Future<Output = ()>>> {
        if !self.machine_api {
            return Ok(None);
        }
        readiness.waits(Stage::Machines, "the MachineSets and Machines have not been listed yet");
        let bootstrappers = Bootstrappers::new(self.bootstrap_user, self.bootstrap_group);
        let controllers =
            machines::controllers(config, scope, bootstrappers, move || readiness.passed(Stage::Machines))?;
        Ok(Some(async {
            gate::opened().await;
            controllers.await;
        }))
    }
}

fn identity(text: &str) -> Result<String, &'static str> {
    match text.trim() {
        "" => Err("the name is empty"),
        "system:authenticated" | "system:unauthenticated" | "system:anonymous" | "system:serviceaccounts" => {
            Err("that would let anybody become a Node")
        }
        name => Ok(name.into()),
    }
}
