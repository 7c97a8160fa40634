//! One measured number, and the target that it must stay under.

use std::fmt;
use std::time::Duration;

pub(crate) struct Figure {
    label: String,
    value: f64,
    unit: &'static str,
    detail: String,
    target: Option<f64>,
}

impl Figure {
    pub(crate) fn new(label: impl Into<String>, value: f64, unit: &'static str) -> Self {
        Self { label: label.into(), value, unit, detail: String::new(), target: None }
    }

    /// The median in milliseconds, with the spread beside it.
    pub(crate) fn median(label: &str, mut samples: Vec<Duration>) -> Self {
        samples.sort();
        let percentile = |p: usize| samples[(samples.len() - 1) * p / 100].as_secs_f64() * 1e3;
        let (p95, max) = (percentile(95), percentile(100));
        let detail = format!("  median of {}, p95 {p95:.2}, max {max:.2}", samples.len());
        Self { detail, ..Self::new(label, percentile(50), "ms") }
    }

    pub(crate) fn under(self, target: f64) -> Self {
        Self { target: Some(target), ..self }
    }

    pub(crate) fn meets_target(&self) -> bool {
        self.target.is_none_or(|target| self.value < target)
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { label, value, unit, detail, target } = self;
        write!(f, "{label:<40}{value:>9.2} {unit}{detail}")?;
        let verdict = if self.meets_target() { "met" } else { "MISSED" };
        target.map_or(Ok(()), |target| write!(f, "  (under {target} {unit}: {verdict})"))
    }
}
