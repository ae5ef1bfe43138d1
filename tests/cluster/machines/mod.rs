//! `rackwright run --machine-api`: MachineSets, Machines and Nodes, under the RBAC of `config/machine-api`.
