import type { OutputItem } from "../api/types";

/** As many as the registry keeps of a turn. */
const KEPT_ITEMS = 200;

/** A turn's output after an update, in which each item replaces the one of its index. */
export function applyOutput(known: OutputItem[] | undefined, update: OutputItem[]): OutputItem[] {
  const byIndex = new Map([...(known ?? []), ...update].map((item) => [item.index, item]));
  return [...byIndex.values()].sort((a, b) => a.index - b.index).slice(-KEPT_ITEMS);
}
