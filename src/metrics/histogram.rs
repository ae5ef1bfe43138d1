//! A histogram that does not carry its bounds, as each host has several.

use std::ops::AddAssign;

const MOST_BOUNDS: usize = 11;

/// Upper bounds in seconds, rising.
#[derive(Clone, Copy)]
pub struct Bounds(&'static [f64]);

/// What Prometheus' libraries choose when they are given none.
pub const USUAL: Bounds = Bounds::new(&[0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0]);
pub const SLOW_OPERATION: Bounds = Bounds::new(&[30.0, 90.0, 180.0, 360.0, 720.0, 1440.0]);
pub const BMC_REQUEST: Bounds = Bounds::new(&[0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 20.0, 60.0]);
pub const STAY: Bounds = Bounds::new(&[1.0, 5.0, 15.0, 60.0, 180.0, 360.0, 720.0, 1440.0, 3600.0, 21600.0, 86400.0]);

impl Bounds {
    const fn new(bounds: &'static [f64]) -> Self {
        assert!(bounds.len() <= MOST_BOUNDS);
        Self(bounds)
    }
}

#[derive(Clone, Copy, Default)]
pub struct Histogram<Count = u64> {
    /// One for each bound, and then one for all that is greater.
    counts: [Count; MOST_BOUNDS + 1],
    pub sum: f64,
}

impl<Count: Copy + AddAssign + From<u8> + Into<u64>> Histogram<Count> {
    pub fn observe(&mut self, bounds: Bounds, seconds: f64) {
        self.counts[bounds.0.partition_point(|bound| *bound < seconds)] += 1.into();
        self.sum += seconds;
    }

    pub fn count(&self) -> u64 {
        self.counts.into_iter().map(Into::into).sum()
    }

    pub fn buckets(&self, bounds: Bounds) -> Vec<(f64, u64)> {
        bounds.0.iter().copied().zip(self.counts.map(Into::into)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bound_belongs_to_its_bucket_and_what_is_beyond_the_last_is_only_counted() {
        let mut histogram = Histogram::<u32>::default();
        [0.0, 0.005, 0.006, 10.0, 11.0].into_iter().for_each(|seconds| histogram.observe(USUAL, seconds));
        let filled: Vec<_> = histogram.buckets(USUAL).into_iter().filter(|(_, count)| *count > 0).collect();
        assert_eq!((filled, histogram.count()), (vec![(0.005, 2), (0.01, 1), (10.0, 1)], 5));
    }
}
