import { memo } from "react";
import type { Message, Thread } from "@/api/types";
import { Crest } from "@/features/agents/Crest";
import { Composer } from "@/features/composer/Composer";
import { Envelope } from "@/features/mail/Envelope";
import { MessageList } from "@/features/mail/MessageList";
import { useView } from "@/features/room/address";
import { ThreadHeader } from "@/features/threads/ThreadHeader";
import { Markdown } from "@/markdown/Markdown";
import css from "./conversation.module.css";
import { Standing } from "./Standing";
import { useWords } from "./words";

const Speech = memo(function Speech({ message }: { message: Message }) {
  return (
    <article className={css.speech} data-from={message.from}>
      <Crest account={message.from} />
      <Envelope message={message} brief />
      <Markdown text={message.body} />
    </article>
  );
});

/** What the king said and was told in a thread, and where the next order is written. */
export function Conversation({ thread }: { thread: Thread }) {
  const words = useWords();
  const view = useView();
  return (
    <>
      <ThreadHeader thread={thread} />
      <MessageList
        threadId={thread.id}
        account="king"
        reach={view.pane === "mail" ? undefined : view.message}
        label={words.conversation}
        empty={words.empty}
        row={Speech}
      />
      <Standing threadId={thread.id} />
      <Composer threadId={thread.id} to="shogun" autoFocus={!view.agent} />
    </>
  );
}
