import { useQuery } from "@tanstack/react-query";
import { Virtuoso } from "react-virtuoso";
import { Link, useLocation } from "wouter";
import { threadsQuery } from "@/api/queries";
import { threadPath } from "@/features/room/address";
import { Moment } from "@/ui/clock";
import { Pending } from "@/ui/Placeholder";
import { StatusBadge } from "./StatusBadge";
import css from "./threads.module.css";
import { useThreadWords } from "./words";

export function ThreadList({ onNavigate }: { onNavigate?: () => void }) {
  const words = useThreadWords();
  const [current] = useLocation();
  const threads = useQuery(threadsQuery);
  if (!threads.data) return <Pending query={threads} />;
  if (threads.data.length === 0) return <p className={`note ${css.none}`}>{words.none}</p>;
  return (
    <Virtuoso
      data={threads.data}
      tabIndex={-1}
      increaseViewportBy={200}
      computeItemKey={(_, thread) => thread.id}
      itemContent={(_, { id, title, status, updatedAt }) => (
        <Link
          href={threadPath(id)}
          className={css.thread}
          aria-current={threadPath(id) === current && "page"}
          title={title}
          onClick={onNavigate}
        >
          <span className="truncate">{title || words.untitled}</span>
          <span className="note">
            {status && <StatusBadge status={status} />}
            <Moment at={updatedAt} />
          </span>
        </Link>
      )}
    />
  );
}
