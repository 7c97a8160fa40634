import { useInfiniteQuery } from "@tanstack/react-query";
import { Maximize2, PenLine } from "lucide-react";
import { memo } from "react";
import { turnsQuery } from "@/api/queries";
import type { Agent } from "@/api/types";
import { Crest } from "@/features/agents/Crest";
import { useSituation } from "@/features/agents/describe";
import { OutcomeBadge, Queue, StateBadge, stateLooks } from "@/features/agents/states";
import { useAgentWords } from "@/features/agents/words";
import { show } from "@/features/room/address";
import { StopAgent } from "@/features/stop/StopAgent";
import { useThread } from "@/features/threads/useThread";
import { UsageLine } from "@/features/usage/UsageLine";
import { IconButton } from "@/ui/Button";
import { Elapsed } from "@/ui/clock";
import { Output } from "./Output";
import { Posting } from "./Posting";
import css from "./tiles.module.css";
import { useTurn } from "./useTurn";
import { useWords } from "./words";

/** An agent's running turn, in whichever thread, or else its last turn in this one. */
export const Tile = memo(function Tile({ agent, threadId }: { agent: Agent; threadId?: string }) {
  const words = useWords();
  const name = useAgentWords().name(agent.id);
  const situation = useSituation(agent);
  const lastTurnId = useLastTurnId(threadId, agent.id);
  const turnId = agent.turnId ?? lastTurnId;
  return (
    <article className={css.tile} aria-label={name} data-tone={stateLooks[agent.state].tone}>
      <header>
        <Crest account={agent.id} />
        <h2 className="truncate">{name}</h2>
        <StateBadge state={agent.state} />
        <Queue agent={agent} />
        <span className={css.actions}>
          <StopAgent agent={agent} />
          <IconButton
            icon={PenLine}
            label={words.write(name)}
            onClick={() => show({ agent: agent.id, write: true })}
          />
          <IconButton
            icon={Maximize2}
            label={words.expand(name)}
            onClick={() => show({ agent: agent.id })}
          />
        </span>
        <Posting agent={agent} />
      </header>
      {turnId ? (
        <Glimpse turnId={turnId} threadId={threadId} situation={situation} />
      ) : (
        <p className={`note ${css.unused}`}>{situation || words.noTurn}</p>
      )}
    </article>
  );
});

/** All tiles share one request for the recent turns. Only an agent absent from those asks alone. */
function useLastTurnId(threadId: string | undefined, agentId: string): number | undefined {
  const recent = useInfiniteQuery({ ...turnsQuery(threadId ?? ""), enabled: !!threadId });
  const found = recent.data?.find((turn) => turn.agentId === agentId);
  const own = useInfiniteQuery({
    ...turnsQuery(threadId ?? "", { agentId, limit: 1 }),
    enabled: !found && recent.hasNextPage,
  });
  return (found ?? own.data?.[0])?.id;
}

function Glimpse(props: { turnId: number; threadId?: string; situation: string }) {
  const words = useWords();
  const { turn, items } = useTurn(props.turnId);
  const elsewhere = useThread(turn?.threadId === props.threadId ? undefined : turn?.threadId);
  return (
    <>
      <div className={css.glimpse}>
        <Output turn={turn} items={items} brief />
      </div>
      <footer className="note">
        <span className="truncate" title={props.situation}>
          {elsewhere ? words.elsewhere(elsewhere.title) : props.situation}
          {!elsewhere && !props.situation && turn?.outcome && <OutcomeBadge turn={turn} />}
        </span>
        {turn &&
          (turn.outcome ? (
            <UsageLine usage={turn.usage} single />
          ) : (
            <Elapsed since={turn.startedAt} />
          ))}
      </footer>
    </>
  );
}
