import type { ReactNode } from "react";
import { ApiError } from "@/api/client";
import { Button } from "./Button";
import css from "./controls.module.css";
import { useControlWords } from "./words";

/** Fills a pane that has nothing to show. */
export function Placeholder({ children }: { children: ReactNode }) {
  return <div className={css.placeholder}>{children}</div>;
}

/** Says why a request failed, if it did. */
export function Problem({ error, children }: { error: Error | null; children?: ReactNode }) {
  const words = useControlWords();
  if (!error) return null;
  return (
    <p role="alert" className={css.problem}>
      {error instanceof ApiError ? error.message : words.unreachable} {children}
    </p>
  );
}

/** Fills a pane until its query has an answer. */
export function Pending({ query }: { query?: { error: Error | null; refetch: () => unknown } }) {
  const words = useControlWords();
  if (!query?.error) return <Placeholder>{words.loading}</Placeholder>;
  return (
    <Placeholder>
      <Problem error={query.error} />
      <Button onClick={() => query.refetch()}>{words.retry}</Button>
    </Placeholder>
  );
}
