import { memo } from "react";
import type { Agent } from "@/api/types";
import { Crest } from "@/features/agents/Crest";
import { assignmentOf, useSituation } from "@/features/agents/describe";
import { Queue, StateBadge, stateLooks } from "@/features/agents/states";
import { useAgentWords } from "@/features/agents/words";
import { show } from "@/features/room/address";
import { defineWords } from "@/i18n/words";
import { useAgents } from "@/live/army";
import css from "./chain.module.css";

const useWords = defineWords({
  en: { chain: "Chain of command" },
  ja: { chain: "指揮系統" },
});

/** Beyond this many ashigaru, banners shrink to a number and a sign. */
const FULL_BANNERS = 7;

/** The commanders, and under them a banner for each ashigaru. A gold cord marks who is awaited. */
export function Chain() {
  const words = useWords();
  const agents = useAgents();
  const awaited = new Set(agents.flatMap((agent) => agent.waitingOn));
  const ranks = (ashigaru: boolean) =>
    agents
      .filter(({ role }) => (role === "ashigaru") === ashigaru)
      .map((agent) => <Post key={agent.id} agent={agent} awaited={awaited.has(agent.id)} />);
  const banners = ranks(true);
  return (
    <section className={css.chain} aria-label={words.chain}>
      <ul className={css.commanders}>{ranks(false)}</ul>
      <ul className={css.banners} data-crowded={banners.length > FULL_BANNERS}>
        {banners}
      </ul>
    </section>
  );
}

const Post = memo(function Post({ agent, awaited }: { agent: Agent; awaited: boolean }) {
  const words = useAgentWords();
  const situation = useSituation(agent);
  const name = words.name(agent.id);
  const facts = new Set([name, words.states[agent.state], situation, assignmentOf(agent)]);
  return (
    <li data-awaited={awaited}>
      <button
        type="button"
        className={css.post}
        data-state={agent.state}
        data-tone={stateLooks[agent.state].tone}
        title={[...facts].filter(Boolean).join("\n")}
        onClick={() => show({ agent: agent.id })}
      >
        <Crest account={agent.id} />
        <b className={css.name}>{name}</b>
        <span className={css.state}>
          <StateBadge state={agent.state} />
          <Queue agent={agent} />
        </span>
        <span className={css.situation}>{situation}</span>
      </button>
    </li>
  );
});
