//! Address families, nmstate and renumbered BMCs.
