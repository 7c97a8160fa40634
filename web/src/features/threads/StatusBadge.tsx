import { MessageCircleQuestion, Pause } from "lucide-react";
import type { OrderStatus } from "@/api/types";
import { outcomeLooks } from "@/features/agents/states";
import { Badge, type Look } from "@/ui/Badge";
import { useThreadWords } from "./words";

const looks: Record<OrderStatus, Look> = {
  running: outcomeLooks.running,
  asking: { icon: MessageCircleQuestion, tone: "alert" },
  paused: { icon: Pause, tone: "alert" },
  limited: outcomeLooks.limited,
  done: outcomeLooks.completed,
  failed: outcomeLooks.failed,
  stopped: outcomeLooks.cancelled,
};

export function StatusBadge({ status }: { status: OrderStatus }) {
  return <Badge look={looks[status]}>{useThreadWords().statuses[status]}</Badge>;
}
