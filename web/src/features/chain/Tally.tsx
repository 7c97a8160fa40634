import type { AgentState } from "@/api/types";
import { stateLooks } from "@/features/agents/states";
import { useAgentWords } from "@/features/agents/words";
import { useAgents } from "@/live/army";
import { Badge } from "@/ui/Badge";
import css from "./chain.module.css";

const ORDER: AgentState[] = ["failed", "offline", "limited", "busy", "waiting", "idle"];

/** How many agents are in each state, trouble first. */
export function Tally() {
  const words = useAgentWords();
  const agents = useAgents();
  return (
    <ul className={css.tally}>
      {ORDER.map((state) => {
        const count = agents.filter((agent) => agent.state === state).length;
        if (count === 0) return null;
        return (
          <li key={state} title={words.states[state]}>
            <Badge look={stateLooks[state]}>
              {count} <span className={css.word}>{words.states[state]}</span>
            </Badge>
          </li>
        );
      })}
    </ul>
  );
}
