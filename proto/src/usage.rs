use std::ops::AddAssign;

use crate::v1::Usage;

impl Usage {
    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

/// Saturates, because the figures come from other programs' output.
impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        *self = Self {
            turns: self.turns.saturating_add(other.turns),
            input_tokens: self.input_tokens.saturating_add(other.input_tokens),
            cached_input_tokens: self.cached_input_tokens.saturating_add(other.cached_input_tokens),
            output_tokens: self.output_tokens.saturating_add(other.output_tokens),
            cost_usd: self.cost_usd.into_iter().chain(other.cost_usd).reduce(|a, b| a + b),
            duration_ms: self.duration_ms.saturating_add(other.duration_ms),
        };
    }
}
