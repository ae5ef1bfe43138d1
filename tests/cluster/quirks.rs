//! Vendors' departures from the standard.
