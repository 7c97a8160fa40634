import { createLucideIcon } from "lucide-react";

/** Filled, because an outlined square reads as a checkbox. */
export const StopIcon = createLucideIcon("stop", [
  [
    "rect",
    { key: "square", x: "6", y: "6", width: "12", height: "12", rx: "1", fill: "currentColor" },
  ],
]);
