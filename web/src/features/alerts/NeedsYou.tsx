import { useQuery } from "@tanstack/react-query";
import { BellRing } from "lucide-react";
import { Link, useLocation } from "wouter";
import { threadsQuery } from "@/api/queries";
import { threadPath } from "@/features/room/address";
import css from "./alerts.module.css";
import { useWords } from "./words";

/** Counts the threads that stand still until the king acts. Each click goes to the next of them. */
export function NeedsYou() {
  const words = useWords();
  const [current] = useLocation();
  const paths = (useQuery(threadsQuery).data ?? [])
    .filter(({ status }) => status === "asking" || status === "paused")
    .map(({ id }) => threadPath(id));
  const next = paths[paths.indexOf(current) + 1] ?? paths[0];
  if (!next) return null;
  return (
    <Link href={next} className={css.needsYou}>
      <BellRing />
      {words.needsYou(paths.length)}
    </Link>
  );
}
