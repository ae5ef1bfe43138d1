//! What one vendor needs beyond the standard.
