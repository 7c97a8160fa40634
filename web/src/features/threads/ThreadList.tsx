import { useQuery } from "@tanstack/react-query";
import { Link, useLocation } from "wouter";
import { threadsQuery } from "@/api/queries";
import type { Thread } from "@/api/types";
import { OriginMark } from "@/features/channels/marks";
import { threadPath } from "@/features/room/address";
import { Moment } from "@/ui/clock";
import { LongList, useLongList } from "@/ui/LongList";
import { Pending } from "@/ui/Placeholder";
import { StatusBadge } from "./StatusBadge";
import css from "./threads.module.css";
import { useThreadWords } from "./words";

const idOf = (thread: Thread) => thread.id;

export function ThreadList({ onNavigate }: { onNavigate?: () => void }) {
  const words = useThreadWords();
  const [current] = useLocation();
  const threads = useQuery(threadsQuery);
  const list = useLongList({ items: threads.data ?? [], keyOf: idOf, rowHeight: 53 });
  if (!threads.data) return <Pending query={threads} />;
  if (threads.data.length === 0) return <p className={`note ${css.none}`}>{words.none}</p>;
  return (
    <LongList list={list}>
      {({ id, title, status, origin, updatedAt }) => (
        <Link
          href={threadPath(id)}
          className={css.thread}
          aria-current={current.startsWith(threadPath(id)) && "page"}
          title={title}
          onClick={onNavigate}
        >
          <span className="truncate">{title || words.untitled}</span>
          <span className="note">
            {status && <StatusBadge status={status} />}
            {origin && <OriginMark origin={origin} brief />}
            <Moment at={updatedAt} />
          </span>
        </Link>
      )}
    </LongList>
  );
}
