import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { useRef } from "react";
import { configQuery, turnsQuery } from "@/api/queries";
import type { Agent } from "@/api/types";
import { Crest } from "@/features/agents/Crest";
import { assignmentOf, useSituation } from "@/features/agents/describe";
import { OutcomeBadge, Queue, StateBadge } from "@/features/agents/states";
import { useAgentWords } from "@/features/agents/words";
import { Composer } from "@/features/composer/Composer";
import { show, useView } from "@/features/room/address";
import { StopAgent } from "@/features/stop/StopAgent";
import { UsageLine } from "@/features/usage/UsageLine";
import { useArmy } from "@/live/army";
import { Button } from "@/ui/Button";
import { Moment } from "@/ui/clock";
import { Dialog } from "@/ui/Dialog";
import { Placeholder } from "@/ui/Placeholder";
import css from "./agent-view.module.css";
import { Posting } from "./Posting";
import { Transcript } from "./Transcript";
import { useWords } from "./words";

const close = () => show({ agent: undefined, turn: undefined, write: undefined });

/** A tile at full size: every turn of one agent in the thread, and a way to write to it. */
export default function AgentView({ agentId, threadId }: { agentId: string; threadId?: string }) {
  const words = useWords();
  const { name } = useAgentWords();
  const view = useView();
  const field = useRef<HTMLTextAreaElement>(null);
  const agent = useArmy(({ agents }) => agents.find(({ id }) => id === agentId));
  const turns = useInfiniteQuery({
    ...turnsQuery(threadId ?? "", { agentId }),
    enabled: !!threadId,
  });
  // A task's steps have turns, but no seat in the chain and no mailbox.
  if (!agent && !turns.data?.length) return null;
  const latestId = agent?.turnId ?? turns.data?.[0]?.id;
  const turnId = view.turn ?? latestId;
  const title = (
    <>
      <Crest account={agentId} />
      {name(agentId)}
    </>
  );
  return (
    <Dialog
      shape="full"
      title={title}
      initialFocus={view.write ? field : undefined}
      onClose={close}
    >
      {agent && <Facts agent={agent} />}
      <div className={css.body}>
        <nav className={css.turns} aria-label={words.turns}>
          <h3 className="eyebrow">{words.turns}</h3>
          {turns.data?.map((turn) => (
            <button
              type="button"
              key={turn.id}
              className={css.turn}
              aria-current={turn.id === turnId}
              onClick={() => show({ turn: turn.id === latestId ? undefined : turn.id })}
            >
              <Moment at={turn.startedAt} />
              <OutcomeBadge turn={turn} />
              <UsageLine usage={turn.usage} single />
            </button>
          ))}
          {turns.hasNextPage && (
            <Button kind="quiet" onClick={() => void turns.fetchNextPage()}>
              {words.earlier}
            </Button>
          )}
        </nav>
        <div className={css.main}>
          {turnId ? (
            <Transcript key={turnId} turnId={turnId} />
          ) : (
            <Placeholder>{words.noTurn}</Placeholder>
          )}
          {agent && <Composer threadId={threadId} to={agentId} fieldRef={field} />}
        </div>
      </div>
    </Dialog>
  );
}

function Facts({ agent }: { agent: Agent }) {
  const words = useWords();
  const profile = useQuery(configQuery).data?.effectiveProfiles[agent.id];
  const facts = new Set([useSituation(agent), agent.detail, assignmentOf(agent)]);
  return (
    <div className={css.facts}>
      <StateBadge state={agent.state} />
      <Queue agent={agent} />
      <StopAgent agent={agent} />
      <p>{[...facts].filter(Boolean).join(" · ")}</p>
      <Posting agent={agent} />
      {agent.usage.turns > 0 && (
        <span className="note">
          {words.allThreads} <UsageLine usage={agent.usage} />
        </span>
      )}
      {profile && (
        <span className={`note ${css.profile}`}>
          <b>{profile.name}</b> {profile.profile}
        </span>
      )}
    </div>
  );
}
