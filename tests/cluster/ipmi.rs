//! IPMI, against a real implementation.
