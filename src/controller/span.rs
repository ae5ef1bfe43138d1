//! The span that marks a line of the log as being about one host.

use std::sync::atomic::{AtomicBool, Ordering};

use tracing::Span;

use crate::identity::ObjectName;

static SPLIT: AtomicBool = AtomicBool::new(false);

/// For JSON, where `name` is taken by the span's own. The fields are then named as the labels of metrics are.
pub fn split_names_in_spans() {
    SPLIT.store(true, Ordering::Relaxed);
}

/// At the highest level, so that a filter which leaves only warnings does not take their host from them.
pub fn of(host: &ObjectName) -> Span {
    if SPLIT.load(Ordering::Relaxed) {
        tracing::error_span!("host", namespace = host.namespace, host = host.name)
    } else {
        tracing::error_span!("host", name = %host)
    }
}
