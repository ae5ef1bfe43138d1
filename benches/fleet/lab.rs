//! One BMC a host, in child processes: each BMC and each connection to it takes a file descriptor.

use std::{
    env, fs,
    io::{self, BufWriter, Write},
    net::SocketAddr,
    ops::RangeInclusive,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use jiff::Timestamp;
use rackwright::lab::{Authority, Bmc, BmcSpec, Effect, Fault, ServerSpec};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::{
    hosts,
    process::{self, Helper},
    report::Span,
};

const LATENCY: Duration = Duration::from_millis(50);
const BMCS_A_PROCESS: u32 = 2000;

/// A child's first line. It then answers each span with a line for each BMC that was asked anything, and an empty one.
#[derive(Serialize, Deserialize)]
struct Greeting {
    authority: String,
    addresses: Vec<SocketAddr>,
}

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub host: u32,
    pub method: String,
    pub path: String,
    pub token: bool,
    pub received: Timestamp,
    /// When, and with which status.
    pub answer: Option<(Timestamp, u16)>,
}

impl Request {
    pub fn is_login(&self) -> bool {
        self.method == "POST" && self.path.ends_with("/Sessions")
    }
}

pub struct Lab {
    children: Vec<Helper>,
    addresses: Vec<SocketAddr>,
    /// The certificates of the authorities behind all the BMCs.
    pub bundle: PathBuf,
}

impl Lab {
    pub fn start(size: u32, dir: &Path) -> Self {
        let child = |first: u32| {
            let range = [first, size.min(first + BMCS_A_PROCESS - 1)].map(|n| n.to_string());
            Helper::start(Command::new(env::current_exe().unwrap()).arg("--serve-bmcs").args(range))
        };
        let mut children: Vec<_> = (1..=size).step_by(BMCS_A_PROCESS as usize).map(child).collect();
        let (mut authorities, mut addresses) = (String::new(), Vec::new());
        for child in &mut children {
            let greeting: Greeting = serde_json::from_str(&child.line()).unwrap();
            authorities += &greeting.authority;
            addresses.extend(greeting.addresses);
        }
        let bundle = dir.join("bmc-authorities.pem");
        fs::write(&bundle, authorities).unwrap();
        Self { children, addresses, bundle }
    }

    pub fn address(&self, n: u32) -> SocketAddr {
        self.addresses[n as usize - 1]
    }

    /// Gives `take` what each BMC in turn received, in order. A whole fleet's requests would fill the memory.
    pub fn requests(&mut self, span: Span, mut take: impl FnMut(Vec<Request>)) {
        for child in &mut self.children {
            child.tell(&serde_json::to_string(&span).unwrap());
            let lines = std::iter::repeat_with(|| child.line()).take_while(|line| !line.is_empty());
            lines.for_each(|line| take(serde_json::from_str(&line).unwrap()));
        }
    }

    pub fn cpu_seconds(&self) -> f64 {
        self.children.iter().map(|child| process::cpu_seconds(child.pid())).sum()
    }

    pub fn peak_mib(&self) -> f64 {
        self.children.iter().map(|child| process::peak_mib(child.pid())).sum()
    }
}

/// The child's side. One thread costs the shared processors least.
#[tokio::main(flavor = "current_thread")]
pub async fn serve(numbers: RangeInclusive<u32>) {
    let (authority, mut bmcs) = (Authority::new().unwrap(), Vec::new());
    for n in numbers {
        let spec = BmcSpec {
            listen: (hosts::ip(n), 0).into(),
            tls: Some(authority.issue(&[&hosts::ip(n).to_string()]).unwrap()),
            username: hosts::USERNAME.into(),
            password: hosts::PASSWORD.into(),
            ..BmcSpec::new(vec![ServerSpec::numbered(n)])
        };
        let bmc = Bmc::start(spec).await.unwrap();
        bmc.inject(Fault::new(if hosts::hangs(n) { Effect::Hang } else { Effect::Delay(LATENCY) }));
        bmcs.push((n, bmc));
    }
    let greeting = Greeting { authority: authority.pem(), addresses: bmcs.iter().map(|(_, bmc)| bmc.addr()).collect() };
    println!("{}", serde_json::to_string(&greeting).unwrap());

    let mut questions = BufReader::new(tokio::io::stdin()).lines();
    while let Some(question) = questions.next_line().await.unwrap() {
        let (span, mut output) = (serde_json::from_str(&question).unwrap(), BufWriter::new(io::stdout()));
        for (n, bmc) in &bmcs {
            let requests = received(*n, bmc, span);
            if !requests.is_empty() {
                writeln!(output, "{}", serde_json::to_string(&requests).unwrap()).unwrap();
            }
            // The other BMCs go on answering.
            tokio::task::yield_now().await;
        }
        writeln!(output).and_then(|()| output.flush()).unwrap();
    }
}

fn received(host: u32, bmc: &Bmc, span: Span) -> Vec<Request> {
    let requests = bmc.requests().into_iter().filter(|request| span.contains(request.received));
    requests
        .map(|request| Request {
            host,
            method: request.method,
            path: request.path,
            token: request.token,
            received: request.received,
            answer: request.answered.zip(request.status),
        })
        .collect()
}
