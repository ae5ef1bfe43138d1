//! The flags and variables of `rackwright run` that concern proxies and CA bundles.
