//! The CPUs among a system's processors, which may also be GPUs, FPGAs and empty sockets.

use serde_json::Value;

use super::{is_any_of, whole};
use crate::{
    api::Cpu,
    bmc::redfish::{
        reply::{number, string},
        resource::{Gaps, Parts},
    },
};

pub fn of(summary: &Value, processors: Parts, gaps: &mut Gaps) -> Cpu {
    let some_unread = processors.dead_links || processors.refused.is_some();
    let processors = processors.present("Processors", gaps);
    let cpus: Vec<&Value> = processors.iter().map(|(_, part)| part).filter(|part| is_a_cpu(part)).collect();
    let threads: f64 = cpus.iter().filter_map(|cpu| number(&cpu["TotalThreads"]).or(number(&cpu["TotalCores"]))).sum();
    let all_told = !some_unread && !cpus.is_empty() && cpus.iter().all(|cpu| number(&cpu["TotalThreads"]).is_some());
    // Only as a lower bound: not every BMC's summary counts the threads of every socket.
    let in_summary = number(&summary["LogicalProcessorCount"]).filter(|_| !all_told).unwrap_or_default();
    let mut models = cpus.iter().copied().chain([summary]).map(|part| string(&part["Model"]));
    Cpu {
        arch: cpus.iter().copied().find_map(arch).unwrap_or_default().to_owned(),
        model: models.find(|model| !model.is_empty()).unwrap_or_default(),
        clock_megahertz: whole(cpus.iter().find_map(|cpu| number(&cpu["MaxSpeedMHz"]))) as f64,
        count: whole(Some(threads.max(in_summary))),
        flags: Vec::new(),
    }
}

fn is_a_cpu(processor: &Value) -> bool {
    let kind = string(&processor["ProcessorType"]);
    if !kind.is_empty() {
        return kind.eq_ignore_ascii_case("CPU");
    }
    let names = ["Id", "Name", "Model"].map(|name| string(&processor[name])).join(" ").to_uppercase();
    !["GPU", "FPGA", "ACCELERATOR", "VIDEO"].iter().any(|other| names.contains(other))
}

fn arch(cpu: &Value) -> Option<&'static str> {
    let (set, family) = (&cpu["InstructionSet"], &cpu["ProcessorArchitecture"]);
    if is_any_of(set, &["x86-64"]) || is_any_of(family, &["x86"]) {
        Some("x86_64")
    } else if is_any_of(set, &["ARM-A64"]) || (!set.is_string() && is_any_of(family, &["ARM"])) {
        Some("aarch64")
    } else {
        None
    }
}
