//! Proxies and CA bundles.
