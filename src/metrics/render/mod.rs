//! A copy of the ledger in Prometheus' text format.
//!
//! A series from a closed set is there from the start, at zero, as `increase()` would miss its first step otherwise.
//! A host's series is there only once it has counted something.

mod metal3;
mod own;

use std::{fmt, ops::AddAssign};

use jiff::Timestamp;
pub use prometheus_client::encoding::prometheus_text::CONTENT_TYPE;
use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeLabelSet, MetricEncoder, NoLabelSet, prometheus_text},
    metrics::MetricType,
    registry::Registry,
};

use super::{
    histogram::{Bounds, Histogram},
    ledger::Ledger,
};
use crate::identity::ObjectName;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostLabels {
    Shown,
    /// One series stands for all hosts.
    Summed,
}

pub struct Scrape {
    pub ledger: Ledger,
    pub host_labels: HostLabels,
    pub leads: bool,
    pub now: Timestamp,
}

impl Scrape {
    /// Writes a few KiB at a time.
    pub fn write(self, out: &mut impl fmt::Write) -> fmt::Result {
        let mut registry = Registry::default();
        registry.register_collector(Box::new(self));
        prometheus_text::encode(out, &registry)
    }
}

impl Collector for Scrape {
    fn encode(&self, encoder: DescriptorEncoder) -> fmt::Result {
        let mut page = Page(encoder);
        own::write(self, &mut page)?;
        metal3::write(self, &mut page)
    }
}

impl fmt::Debug for Scrape {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Scrape").finish_non_exhaustive()
    }
}

const NO_LABELS: [(&str, &str); 0] = [];

/// Kubernetes allows nothing in these that would need escaping.
fn labels_of(host: &ObjectName) -> [(&str, &str); 2] {
    [("namespace", &host.namespace), ("host", &host.name)]
}

struct Page<'a>(DescriptorEncoder<'a>);

impl Page<'_> {
    /// `_total` is added to the name.
    fn counters<'a>(&'a mut self, name: &'a str, help: &str) -> Result<Family<'a>, fmt::Error> {
        self.0.encode_descriptor(name, help, None, MetricType::Counter).map(Family)
    }

    fn gauges<'a>(&'a mut self, name: &'a str, help: &str) -> Result<Family<'a>, fmt::Error> {
        self.0.encode_descriptor(name, help, None, MetricType::Gauge).map(Family)
    }

    fn histograms<'a>(&'a mut self, name: &'a str, help: &str) -> Result<Family<'a>, fmt::Error> {
        self.0.encode_descriptor(name, help, None, MetricType::Histogram).map(Family)
    }
}

struct Family<'a>(MetricEncoder<'a>);

impl Family<'_> {
    fn count(&mut self, labels: impl EncodeLabelSet, value: u64) -> fmt::Result {
        self.0.encode_family(&labels)?.encode_counter::<NoLabelSet, u64, u64>(&value, None)
    }

    fn gauge(&mut self, labels: impl EncodeLabelSet, value: u64) -> fmt::Result {
        self.0.encode_family(&labels)?.encode_gauge(&value)
    }

    fn histogram<Count: Copy + AddAssign + From<u8> + Into<u64>>(
        &mut self,
        labels: impl EncodeLabelSet,
        bounds: Bounds,
        histogram: &Histogram<Count>,
    ) -> fmt::Result {
        let buckets = histogram.buckets(bounds);
        self.0.encode_family(&labels)?.encode_histogram::<NoLabelSet>(histogram.sum, histogram.count(), &buckets, None)
    }
}
