import { Button } from "@/ui/Button";
import { StopIcon } from "@/ui/StopIcon";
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
        <StopIcon />
        {words.stopAll}
      </Button>
      <StopReport stop={stop} />
    </>
  );
}
