//! `customDeploy: install_coreos`.
