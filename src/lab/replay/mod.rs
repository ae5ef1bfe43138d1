//! A BMC that serves a recorded Redfish tree.
