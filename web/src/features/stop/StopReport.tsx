import { X } from "lucide-react";
import { useEffect } from "react";
import { createPortal } from "react-dom";
import { IconButton } from "@/ui/Button";
import { Problem } from "@/ui/Placeholder";
import { useControlWords } from "@/ui/words";
import css from "./stop.module.css";
import type { useStop } from "./useStop";
import { useWords } from "./words";

const SHOWN_MS = 6_000;

/** Says what a stop did. Only a clean one goes away by itself. */
export function StopReport({ stop }: { stop: ReturnType<typeof useStop> }) {
  const words = useWords();
  const { close } = useControlWords();
  const { data, reset } = stop;
  useEffect(() => {
    if (!data?.confirmed) return;
    const timer = setTimeout(reset, SHOWN_MS);
    return () => clearTimeout(timer);
  }, [data, reset]);
  if (stop.isIdle) return null;
  return createPortal(
    <div className={css.report} role="status">
      <div>
        {stop.isPending && words.stopping}
        {data && words.stopped(data.cancelledTurns, data.discardedMessages)}
        {data?.confirmed === false && <strong> {words.unconfirmed}</strong>}
        <Problem error={stop.error}>{words.failed}</Problem>
      </div>
      <IconButton icon={X} label={close} onClick={reset} />
    </div>,
    document.body,
  );
}
