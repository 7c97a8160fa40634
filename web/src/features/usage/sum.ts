import type { Usage } from "../../api/types";

export function sumUsage(all: Usage[]): Usage {
  const sum = (field: keyof Usage) => all.reduce((total, usage) => total + (usage[field] ?? 0), 0);
  return {
    turns: sum("turns"),
    inputTokens: sum("inputTokens"),
    cachedInputTokens: sum("cachedInputTokens"),
    outputTokens: sum("outputTokens"),
    durationMs: sum("durationMs"),
    costUsd: all.some((usage) => usage.costUsd != null) ? sum("costUsd") : undefined,
  };
}
