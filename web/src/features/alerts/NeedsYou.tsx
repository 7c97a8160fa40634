import { useQuery } from "@tanstack/react-query";
import { BellRing } from "lucide-react";
import { Link, useLocation } from "wouter";
import { threadsQuery } from "@/api/queries";
import { threadPath } from "@/features/room/address";
import { taskPath, tasksQuery } from "@/features/tasks/queries";
import css from "./alerts.module.css";
import { useWords } from "./words";

/** Counts the threads and tasks that stand still until the king acts. A click goes to the next. */
export function NeedsYou() {
  const words = useWords();
  const [current] = useLocation();
  const tasks = (useQuery(tasksQuery).data ?? []).filter(({ state }) => state === "asking");
  const threads = (useQuery(threadsQuery).data ?? [])
    .filter(({ status }) => status === "asking" || status === "paused")
    .filter(({ id }) => !tasks.some(({ threadId }) => threadId === id));
  const paths = [
    ...tasks.map(({ id }) => taskPath(id)),
    ...threads.map(({ id }) => threadPath(id)),
  ];
  const next = paths[paths.indexOf(current) + 1] ?? paths[0];
  if (!next) return null;
  return (
    <Link href={next} className={css.needsYou}>
      <BellRing />
      {words.needsYou(paths.length)}
    </Link>
  );
}
