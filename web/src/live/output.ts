import type { OutputItem } from "../api/types";

/** As many as the registry keeps of a turn. */
const KEPT_ITEMS = 200;

export interface TurnOutput {
  turnId: number;
  items: OutputItem[];
}

/** An agent's output after an update. A later turn starts over, and an earlier one is ignored. */
export function applyOutput(known: TurnOutput | undefined, update: TurnOutput): TurnOutput {
  if (known && known.turnId > update.turnId) return known;
  const earlier = known?.turnId === update.turnId ? known.items : [];
  const byIndex = new Map([...earlier, ...update.items].map((item) => [item.index, item]));
  const items = [...byIndex.values()].sort((a, b) => a.index - b.index);
  return { turnId: update.turnId, items: items.slice(-KEPT_ITEMS) };
}
