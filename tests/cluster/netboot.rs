//! Booting the agent from the network.
