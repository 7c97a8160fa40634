import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import css from "./controls.module.css";

export type Tone = "quiet" | "active" | "waiting" | "good" | "held" | "alert";

/** How a state is drawn. It always has a shape of its own, so colour is never the only sign. */
export interface Look {
  icon: LucideIcon;
  tone: Tone;
}

export function Badge({ look, children }: { look: Look; children: ReactNode }) {
  return (
    <span className={css.badge} data-tone={look.tone}>
      <look.icon />
      {children}
    </span>
  );
}
