import { replaceEqualDeep } from "@tanstack/react-query";
import { create } from "zustand";
import type { Agent } from "@/api/types";
import { onFrame } from "./feed";
import { applyOutput, type TurnOutput } from "./output";

interface Army {
  agents: Agent[];
  /** What was streamed of each agent's latest turn. */
  outputs: Record<string, TurnOutput>;
}

export const useArmy = create<Army>(() => ({ agents: [], outputs: {} }));

export const useAgents = () => useArmy((army) => army.agents);

/** However many agents stream, they cost one render in this time. */
const PAINT_EVERY_MS = 80;

let next = useArmy.getState();
let scheduled = false;

function paint() {
  scheduled = false;
  useArmy.setState(next);
}

/** Keeps `useArmy` current. An agent that did not change keeps its identity, and is not redrawn. */
export function followArmy() {
  onFrame((frame) => {
    if (frame.type === "agent_status") {
      next = { ...next, agents: replaceEqualDeep(next.agents, frame.agents) };
    } else if (frame.type === "output") {
      const output = applyOutput(next.outputs[frame.agentId], frame);
      next = { ...next, outputs: { ...next.outputs, [frame.agentId]: output } };
    } else {
      return;
    }
    if (!scheduled) setTimeout(paint, PAINT_EVERY_MS);
    scheduled = true;
  });
}

/** Turn numbers mean nothing across logs. */
export function forgetOutput() {
  next = { ...next, outputs: {} };
  paint();
}
