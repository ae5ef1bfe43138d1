//! `rackwright run --machine-api`: MachineSets, Machines and Nodes, under the RBAC of `config/machine-api`.
//! No kubelet or kube-controller-manager runs, so the tests make their writes.

mod certificates;
mod choosing;
mod deletion;
mod fixtures;
mod guests;
mod lifecycle;
mod linking;
mod own_hosts;
mod races;
mod remediation;
mod sets;
