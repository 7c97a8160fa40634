import { ArrowDown } from "lucide-react";
import { useRef, useState, type ComponentType, type ReactNode } from "react";
import { Virtuoso, type VirtuosoHandle } from "react-virtuoso";
import type { Message } from "@/api/types";
import { Button } from "@/ui/Button";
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
    if (query.hasNextPage) void query.fetchNextPage({ cancelRefetch: false });
  };
  return <Scroller {...props} messages={messages} loadOlder={loadOlder} />;
}

/** Rows are numbered from the first one shown, and older rows count down towards zero. */
const FIRST_SHOWN_INDEX = 1_000_000_000;
const END = { index: "LAST", align: "end" } as const;

function Scroller(props: Props & { messages: Message[]; loadOlder: () => void }) {
  const { messages, reach, row: Row } = props;
  const words = useMailWords();
  const list = useRef<VirtuosoHandle>(null);
  const indexOf = (seq?: number) => messages.findIndex((message) => message.seq === seq);
  const [firstShown] = useState(messages[0]?.seq);
  const [start] = useState(() =>
    indexOf(reach) < 0 ? END : ({ index: indexOf(reach), align: "center" } as const),
  );
  const [atEnd, setAtEnd] = useState(true);
  return (
    <div className={css.list}>
      <Virtuoso
        ref={list}
        role="region"
        aria-label={props.label}
        data={messages}
        firstItemIndex={FIRST_SHOWN_INDEX - indexOf(firstShown)}
        initialTopMostItemIndex={start}
        startReached={props.loadOlder}
        followOutput
        atBottomThreshold={48}
        atBottomStateChange={setAtEnd}
        increaseViewportBy={300}
        skipAnimationFrameInResizeObserver
        computeItemKey={(_, message) => message.seq}
        itemContent={(_, message) => (
          <div className={css.row} data-seq={message.seq} aria-current={message.seq === reach}>
            <Row message={message} />
          </div>
        )}
      />
      {!atEnd && (
        <Button className={css.latest} onClick={() => list.current?.scrollToIndex(END)}>
          <ArrowDown />
          {words.latest}
        </Button>
      )}
    </div>
  );
}
