import { Pending } from "@/ui/Placeholder";
import css from "./agent-view.module.css";
import { Output } from "./Output";
import { useTurn } from "./useTurn";
import { useWords } from "./words";

/** All of a turn's output. It follows the end while the turn runs. */
export function Transcript({ turnId }: { turnId: number }) {
  const words = useWords();
  const { query, turn, items } = useTurn(turnId);
  if (!turn) return <Pending query={query} />;
  return (
    <section className={css.transcript} aria-label={words.output} tabIndex={0}>
      <Output turn={turn} items={items} />
    </section>
  );
}
