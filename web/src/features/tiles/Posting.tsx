import type { Agent } from "@/api/types";
import { useProviderName } from "@/features/agents/describe";
import { useWords } from "./words";

/** What an agent runs on: its provider, its model and its host. */
export function Posting({ agent }: { agent: Agent }) {
  const words = useWords();
  const providerName = useProviderName();
  const parts = [providerName(agent), agent.host && words.host(agent.host)];
  return (
    <span className="note truncate" title={agent.runner}>
      {parts.filter(Boolean).join(" · ")}
    </span>
  );
}
