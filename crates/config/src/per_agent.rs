use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A setting by agent id, role or `default`. The most specific key wins.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline)]
pub struct PerAgent<T>(BTreeMap<String, T>);

impl<T> PerAgent<T> {
    pub fn get(&self, agent_id: &str) -> Option<&T> {
        [agent_id, role_of(agent_id), "default"].into_iter().find_map(|key| self.0.get(key))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &T)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value))
    }
}

impl<T> Default for PerAgent<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

pub(crate) fn role_of(agent_id: &str) -> &str {
    agent_id.trim_end_matches(|c: char| c.is_ascii_digit())
}
