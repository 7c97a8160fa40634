import {
  Ban,
  Check,
  CircleDashed,
  Hourglass,
  Inbox,
  Scissors,
  Swords,
  TriangleAlert,
  Unplug,
} from "lucide-react";
import type { Agent, AgentState, Turn, TurnOutcome } from "@/api/types";
import { Badge, type Look } from "@/ui/Badge";
import { StopIcon } from "@/ui/StopIcon";
import css from "./agents.module.css";
import { useAgentWords } from "./words";

export const stateLooks: Record<AgentState, Look> = {
  busy: { icon: Swords, tone: "active" },
  waiting: { icon: Hourglass, tone: "waiting" },
  limited: { icon: Ban, tone: "held" },
  failed: { icon: TriangleAlert, tone: "alert" },
  offline: { icon: Unplug, tone: "alert" },
  idle: { icon: CircleDashed, tone: "quiet" },
};

export const outcomeLooks: Record<TurnOutcome | "running", Look> = {
  running: stateLooks.busy,
  completed: { icon: Check, tone: "good" },
  failed: stateLooks.failed,
  cancelled: { icon: StopIcon, tone: "quiet" },
  cut_off: { icon: Scissors, tone: "waiting" },
  limited: stateLooks.limited,
};

export function StateBadge({ state }: { state: AgentState }) {
  const words = useAgentWords();
  return (
    <Badge look={stateLooks[state]}>
      <span>{words.states[state]}</span>
    </Badge>
  );
}

export function OutcomeBadge({ turn: { outcome } }: { turn: Turn }) {
  const words = useAgentWords();
  const key = outcome ?? "running";
  return <Badge look={outcomeLooks[key]}>{words.outcomes[key]}</Badge>;
}

export function Queue({ agent: { queueSize } }: { agent: Agent }) {
  const label = useAgentWords().queued(queueSize);
  if (queueSize === 0) return null;
  return (
    <span className={css.queue} role="img" aria-label={label} title={label}>
      <Inbox />
      {queueSize}
    </span>
  );
}
