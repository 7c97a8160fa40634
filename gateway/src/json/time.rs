use std::fmt;

use chrono::{DateTime, Utc};
use serde::{Serialize, Serializer};
use shogun_proto::time::{self, Timestamp};
use utoipa::ToSchema;

/// UTC with milliseconds, as in `2026-01-31T09:05:00.000Z`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ToSchema)]
pub struct Time(pub DateTime<Utc>);

impl Time {
    pub(super) fn optional(time: Option<Timestamp>) -> Option<Self> {
        time::from_wire(time).map(Self)
    }

    /// For a field that the registry always sets.
    pub(super) fn required(time: Option<Timestamp>) -> Self {
        Self::optional(time).unwrap_or_default()
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&time::iso(self.0))
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
