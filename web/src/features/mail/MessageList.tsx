import { ArrowDown } from "lucide-react";
import { useEffect, useLayoutEffect, useState, type ComponentType, type ReactNode } from "react";
import type { Message } from "@/api/types";
import { Button } from "@/ui/Button";
import { LongList, useLongList } from "@/ui/LongList";
import { Pending, Placeholder } from "@/ui/Placeholder";
import css from "./mail.module.css";
import { useMail, type MailFilter } from "./useMail";
import { useMailWords } from "./words";

interface Props extends MailFilter {
  label: string;
  empty: ReactNode;
  row: ComponentType<{ message: Message }>;
}

/** Mail of any length. It opens at the newest, or at `reach`, and loads older mail on the way up. */
export function MessageList(props: Props) {
  return <Loader key={[props.threadId, props.account, props.reach].join()} {...props} />;
}

function Loader(props: Props) {
  const { query, messages } = useMail(props);
  if (!messages) return <Pending query={query} />;
  if (messages.length === 0) return <Placeholder>{props.empty}</Placeholder>;
  const loadOlder = () => {
    if (query.hasNextPage && !query.isFetching && !query.isError) void query.fetchNextPage();
  };
  return <Scroller {...props} messages={messages} loadOlder={loadOlder} />;
}

const ROW_HEIGHT = 110;
/** Older mail is fetched when the reader is this many rows from the start of what is loaded. */
const LOAD_AHEAD_ROWS = 25;
const NEAR_END_PX = 48;
const seqOf = (message: Message) => message.seq;

function Scroller(props: Props & { messages: Message[]; loadOlder: () => void }) {
  const { messages, reach, loadOlder, row: Row } = props;
  const words = useMailWords();
  const [start] = useState(() => messages.findIndex(({ seq }) => seq === reach));
  const list = useLongList({
    items: messages,
    keyOf: seqOf,
    rowHeight: ROW_HEIGHT,
    initialOffset: (start < 0 ? messages.length : start) * ROW_HEIGHT,
    anchorTo: "end",
    followOnAppend: true,
    scrollEndThreshold: NEAR_END_PX,
  });
  const { frame, view } = list;

  useLayoutEffect(() => {
    if (start < 0) view.scrollToEnd();
    else view.scrollToIndex(start, { align: "center" });
  }, [view, start]);

  // A growing draft or a phone's keyboard takes room, and must not push the newest out of sight.
  useEffect(() => {
    const element = frame.current;
    if (!element) return;
    let height = element.clientHeight;
    const observer = new ResizeObserver(() => {
      const lost = height - element.clientHeight;
      height = element.clientHeight;
      const below = element.scrollHeight - element.scrollTop - height;
      if (lost > 0 && below <= lost + NEAR_END_PX) view.scrollToEnd();
    });
    observer.observe(element);
    return () => observer.disconnect();
  }, [frame, view]);

  const nearStart = (view.range?.startIndex ?? Infinity) < LOAD_AHEAD_ROWS;
  useEffect(() => {
    if (nearStart) loadOlder();
  }, [nearStart, loadOlder]);

  const atEnd = (view.range?.endIndex ?? Infinity) >= messages.length - 1;
  return (
    <div className={css.list}>
      <LongList list={list} role="region" aria-label={props.label} tabIndex={0}>
        {(message) => (
          <div className={css.row} data-seq={message.seq} aria-current={message.seq === reach}>
            <Row message={message} />
          </div>
        )}
      </LongList>
      {!atEnd && (
        <Button className={css.latest} onClick={() => view.scrollToEnd()}>
          <ArrowDown />
          {words.latest}
        </Button>
      )}
    </div>
  );
}
