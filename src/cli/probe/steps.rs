//! A probe's steps, in order. Each adds to the report, and the first to fail ends it.

use std::{pin::pin, time::Duration};

use tokio_util::sync::CancellationToken;

use super::{
    certificate::Certificate,
    holders::Hosts,
    login::{self, Account},
    manifest,
    report::{Failure, Report, Step, System},
    target::{Form, Target},
    text,
};
use crate::{
    bmc::{
        self,
        survey::{Findings, Greeting, Server, Surveyor, Visit},
    },
    cli::{
        cluster::{self, Cluster},
        new_host::NewHost,
        output::{self, Format},
    },
    identity::{ObjectName, Protocol},
    lifecycle::{BmcFailure, Cause},
};

/// For all of a BMC's systems together. Each request has a far shorter one.
const TIME_LIMIT: Duration = Duration::from_secs(600);
const INTERRUPTED: &str = "interrupted";
const UNCOMPARED: &str = "no cluster was asked (-A asks), so use create: apply would replace a host of the same name, \
                          which can erase its disks";

pub struct Probe {
    pub target: Target,
    pub surveyor: Surveyor,
    pub verify: bool,
    pub account: Option<Account>,
    pub manifest: manifest::Arguments,
    pub cluster: cluster::Arguments,
    pub connection: Option<Cluster>,
    pub stop: CancellationToken,
}

impl Probe {
    pub async fn run(&self, report: &mut Report, format: Format) -> Result<Vec<NewHost>, Failure> {
        let greeted = self.stop.run_until_cancelled(self.greet(report)).await;
        // A real BMC may take a minute over the rest.
        if format == Format::Text {
            text::show(&text::greeting(report));
        }
        greeted.ok_or_else(|| Step::Reach.failed(INTERRUPTED))??;

        let no_account = || Step::Login.failed(format!("no credentials were given; {}", login::HOW_TO_GIVE));
        let account = self.account.as_ref().ok_or_else(no_account)?;
        let servers = self.read(account, report).await?;
        let hosts = manifest::hosts(self, account, &servers, report)?;
        let Some(cluster) = &self.connection else {
            report.notes.push(UNCOMPARED.to_owned());
            return Ok(hosts);
        };
        let compared = self.stop.run_until_cancelled(self.compare(cluster, &servers, hosts, report)).await;
        compared.ok_or_else(|| Step::Cluster.failed(INTERRUPTED))?
    }

    async fn greet(&self, report: &mut Report) -> Result<(), Failure> {
        let address = &self.target.address;
        report.reach.proxied = self.surveyor.is_behind_proxy(address);
        if !report.reach.proxied {
            report.reach.addresses = bmc::resolve(address).await.map_err(|failure| Step::Reach.failed(failure))?;
        }
        let greeting = self.surveyor.greet(address).await;
        let distrust = match &greeting {
            Ok(Greeting::Untrusted(why)) => Some(*why),
            _ => None,
        };
        // Over plain HTTP, any certificate was the proxy's.
        let shown = self.surveyor.certificate().filter(|_| address.protocol == (Protocol::Redfish { tls: true }));
        report.certificate = shown.map(|der| Certificate::read(&der, distrust));
        greeting.map_err(|failure| self.unreached(&failure))?;
        report.reach.answered = true;
        match distrust.filter(|_| self.verify) {
            Some(why) => Err(Step::Certificate.failed(format!(
                "the certificate is not trusted ({why}), so no credentials were sent; give it or its CA to \
                 --bmc-ca-bundle, here and for the controller, or compare the fingerprint with the one in the BMC's \
                 console and add --disable-certificate-verification"
            ))),
            None => Ok(()),
        }
    }

    /// Plain HTTP and IPMI give more of a password away, so neither is tried unasked.
    fn unreached(&self, failure: &BmcFailure) -> Failure {
        let host = &self.target.address.host;
        Step::Reach.failed(match self.target.form {
            Form::Bare => format!("{failure}. Only Redfish over HTTPS was tried; for IPMI, write ipmi://{host}"),
            Form::Web | Form::Spec => failure.to_string(),
        })
    }

    async fn read(&self, account: &Account, report: &mut Report) -> Result<Vec<Server>, Failure> {
        let visit = self.surveyor.visit(&self.target.address, self.verify, &account.credentials);
        let visit = visit.map_err(|failure| Step::Login.failed(failure))?;
        let mut found = Findings::default();
        let outcome = self.survey(&visit, &mut found).await;
        visit.log_out().await;

        report.logged_in = found.logged_in;
        report.systems = found.servers.iter().map(System::of).collect();
        let step = if found.logged_in { Step::Systems } else { Step::Login };
        outcome.map(|()| found.servers).map_err(|message| step.failed(message))
    }

    async fn survey(&self, visit: &Visit, found: &mut Findings) -> Result<(), String> {
        let mut survey = pin!(visit.survey(found));
        let why = tokio::select! {
            outcome = &mut survey => return outcome.map_err(with_a_cure),
            () = self.stop.cancelled() => INTERRUPTED.to_owned(),
            () = tokio::time::sleep(TIME_LIMIT) => format!(
                "the BMC took over {} minutes; add one system's path to the address, or restart the BMC",
                TIME_LIMIT.as_secs() / 60
            ),
        };
        output::remark("Logging out...");
        tokio::select! {
            biased;
            () = visit.between_logins() => {}
            _ = &mut survey => {}
        }
        Err(why)
    }

    /// Gives the hosts that are safe to apply. Under a name in use, `apply` would replace that host's spec, and to take
    /// its image away is an order to erase its disks.
    async fn compare(
        &self,
        cluster: &Cluster,
        servers: &[Server],
        mut hosts: Vec<NewHost>,
        report: &mut Report,
    ) -> Result<Vec<NewHost>, Failure> {
        let mut existing = Hosts::read(cluster).await.map_err(|error| Step::Cluster.failed(error))?;
        if existing.one_namespace_only {
            report.notes.push(format!("only the hosts in {} were compared: you may list no others", cluster.namespace));
        }
        for ((server, host), system) in servers.iter().zip(&hosts).zip(&mut report.systems) {
            let ips = &report.reach.addresses;
            system.held_by = Some(existing.holders_of(&self.target.address, ips, host.boot_mac, &server.reading));
        }
        hosts.retain(|host| {
            let name = ObjectName::new(&cluster.namespace, &host.name);
            let is_taken = existing.has(&name);
            if is_taken {
                report
                    .notes
                    .push(format!("{name} exists, so no manifest is printed for it; --name gives another name"));
            }
            !is_taken
        });
        if hosts.is_empty() {
            report.secret_command = None;
        }
        Ok(hosts)
    }
}

fn with_a_cure(failure: BmcFailure) -> String {
    match failure.cause {
        Cause::Credentials => format!("{failure}; check the credentials before you try again, as BMCs lock accounts"),
        Cause::Refused | Cause::Unanswered => failure.message,
    }
}
