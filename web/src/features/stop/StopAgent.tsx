import type { Agent } from "@/api/types";
import { useAgentWords } from "@/features/agents/words";
import { IconButton } from "@/ui/Button";
import { StopIcon } from "@/ui/StopIcon";
import css from "./stop.module.css";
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
          icon={StopIcon}
          className={css.stopOne}
          label={words.stopOne(name(agent.id))}
          onClick={() => stop.mutate()}
        />
      )}
      <StopReport stop={stop} />
    </>
  );
}
