import { memo, useState } from "react";
import type { Message } from "@/api/types";
import { Crest } from "@/features/agents/Crest";
import { useAgentWords } from "@/features/agents/words";
import { useAgents } from "@/live/army";
import { Markdown } from "@/markdown/Markdown";
import { Placeholder } from "@/ui/Placeholder";
import { Toolbar } from "@/ui/Toolbar";
import { Envelope } from "./Envelope";
import css from "./mail.module.css";
import { MessageList } from "./MessageList";
import { useMailWords } from "./words";

const Letter = memo(function Letter({ message }: { message: Message }) {
  return (
    <article className={css.letter}>
      <Crest account={message.from} />
      <Envelope message={message} />
      <Markdown text={message.body} />
    </article>
  );
});

/** All of a thread's traffic, or one agent's. */
export function MailPane({ threadId, reach }: { threadId?: string; reach?: number }) {
  const words = useMailWords();
  const { name } = useAgentWords();
  const agents = useAgents();
  const [account, setAccount] = useState("");
  if (!threadId) return <Placeholder>{words.none}</Placeholder>;
  return (
    <>
      <Toolbar>
        <label className={css.filter}>
          <span className="note">{words.filter}</span>
          <select value={account} onChange={(event) => setAccount(event.target.value)}>
            <option value="">{words.everyone}</option>
            {[...agents.map(({ id }) => id), "system"].map((id) => (
              <option key={id} value={id}>
                {name(id)}
              </option>
            ))}
          </select>
        </label>
      </Toolbar>
      <MessageList
        threadId={threadId}
        account={account || undefined}
        reach={reach}
        label={words.list}
        empty={words.none}
        row={Letter}
      />
    </>
  );
}
