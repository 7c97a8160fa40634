import { CircleStop } from "lucide-react";
import type { Agent } from "@/api/types";
import { useAgentWords } from "@/features/agents/words";
import { IconButton } from "@/ui/Button";
import { StopReport } from "./StopReport";
import { useStop } from "./useStop";
import { useWords } from "./words";

export function StopAgent({ agent }: { agent: Agent }) {
  const words = useWords();
  const { name } = useAgentWords();
  const stop = useStop({ agentId: agent.id });
  const hasWork = agent.activeThreadId != null || agent.queueSize + agent.assignments.length > 0;
  return (
    <>
      {hasWork && (
        <IconButton
          icon={CircleStop}
          label={words.stopOne(name(agent.id))}
          onClick={() => stop.mutate()}
        />
      )}
      <StopReport stop={stop} />
    </>
  );
}
