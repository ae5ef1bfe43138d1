//! IPMI for a lab server, by OpenIPMI's simulator.
