//! Recorded and odd Redfish trees.
