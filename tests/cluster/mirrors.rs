//! Mirror rules.
