import type { ReactNode } from "react";
import css from "./controls.module.css";

/** The row of controls at the top of a pane. */
export function Toolbar({ children }: { children: ReactNode }) {
  return <div className={css.toolbar}>{children}</div>;
}
