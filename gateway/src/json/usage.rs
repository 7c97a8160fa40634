use serde::Serialize;
use shogun_proto::v1;
use utoipa::ToSchema;

/// What a turn used, or the sum over several.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub turns: u64,
    /// Every token sent to the model, cached ones included.
    pub input_tokens: u64,
    /// The part of `inputTokens` that the provider served from its cache.
    pub cached_input_tokens: u64,
    pub output_tokens: u64,
    /// Absent where no provider stated a cost.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub cost_usd: Option<f64>,
    /// Time spent in turns. Turns that overlap each count in full.
    pub duration_ms: u64,
}

impl From<v1::Usage> for Usage {
    fn from(usage: v1::Usage) -> Self {
        Self {
            turns: usage.turns,
            input_tokens: usage.input_tokens,
            cached_input_tokens: usage.cached_input_tokens,
            output_tokens: usage.output_tokens,
            cost_usd: usage.cost_usd,
            duration_ms: usage.duration_ms,
        }
    }
}

impl From<Option<v1::Usage>> for Usage {
    fn from(usage: Option<v1::Usage>) -> Self {
        usage.unwrap_or_default().into()
    }
}
