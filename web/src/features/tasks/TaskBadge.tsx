import { Flag, MessageCircleQuestion, Pause } from "lucide-react";
import type { Task } from "@/api/types";
import { outcomeLooks } from "@/features/agents/states";
import { Badge } from "@/ui/Badge";
import { useTaskWords } from "./words";

const looks = {
  running: outcomeLooks.running,
  held: { icon: Pause, tone: "waiting" },
  asking: { icon: MessageCircleQuestion, tone: "alert" },
  completed: outcomeLooks.completed,
  max_iterations: { icon: Flag, tone: "held" },
  error: outcomeLooks.failed,
  cancelled: outcomeLooks.cancelled,
} as const;

export function TaskBadge({ task: { state, status = "error" } }: { task: Task }) {
  const standing = state === "ended" ? status : state;
  return <Badge look={looks[standing]}>{useTaskWords().states[standing]}</Badge>;
}
