import { Square } from "lucide-react";
import { Button } from "@/ui/Button";
import { StopReport } from "./StopReport";
import { useStop } from "./useStop";
import { useWords } from "./words";

/** Never disabled and never asks twice: what the page knows may be stale, and seconds count. */
export function StopAll() {
  const words = useWords();
  const stop = useStop({});
  return (
    <>
      <Button kind="danger" onClick={() => stop.mutate()}>
        <Square fill="currentColor" viewBox="-3 -3 30 30" />
        {words.stopAll}
      </Button>
      <StopReport stop={stop} />
    </>
  );
}
