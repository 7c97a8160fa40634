import type { Order, Turn } from "../../api/types";

const SECOND = 1000;
const STEPS = [0.01, 0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600].map(
  (seconds) => seconds * SECOND,
);
const MOST_TICKS = 5;

/** Places an order's turns on one axis. Positions are fractions of its length. */
export function layOut(order: Order, turns: Turn[], now: number) {
  const times = (turn: Turn) => ({
    from: Date.parse(turn.startedAt),
    // The browser's clock may be behind the registry's.
    to: turn.endedAt ? Date.parse(turn.endedAt) : Math.max(now, Date.parse(turn.startedAt)),
  });
  const start = Date.parse(order.startedAt);
  const end = turns.reduce(
    (latest, turn) => Math.max(latest, times(turn).to),
    order.endedAt ? Date.parse(order.endedAt) : now,
  );
  const span = Math.max(1, end - start);
  const hour = 3600 * SECOND;
  const step =
    STEPS.find((step) => span / step <= MOST_TICKS) ?? Math.ceil(span / MOST_TICKS / hour) * hour;
  return {
    span,
    ticks: Array.from({ length: Math.ceil(span / step) }, (_, index) => ({
      ms: index * step,
      left: (index * step) / span,
    })),
    bars: turns.toReversed().map((turn) => {
      const { from, to } = times(turn);
      return { turn, ms: to - from, left: (from - start) / span, width: (to - from) / span };
    }),
  };
}

export type Bar = ReturnType<typeof layOut>["bars"][number];
