import { useMutation, useQuery } from "@tanstack/react-query";
import { Play } from "lucide-react";
import { answer, api } from "@/api/client";
import { ordersQuery } from "@/api/queries";
import type { Order } from "@/api/types";
import { useAgentWords } from "@/features/agents/words";
import { show } from "@/features/room/address";
import { StatusBadge } from "@/features/threads/StatusBadge";
import { UsageLine } from "@/features/usage/UsageLine";
import { useFormat } from "@/i18n/format";
import { useAgents } from "@/live/army";
import { Button } from "@/ui/Button";
import { Elapsed } from "@/ui/clock";
import { Problem } from "@/ui/Placeholder";
import css from "./conversation.module.css";
import { useWords } from "./words";

/** How the latest order stands, and what the king can do about it. */
export function Standing({ threadId }: { threadId: string }) {
  const order = useQuery(ordersQuery(threadId)).data?.[0];
  if (!order) return <div className={css.standing} />;
  return (
    <div className={css.standing} data-status={order.status}>
      <span role="status">
        <StatusBadge status={order.status} />
      </span>
      <Particulars order={order} />
    </div>
  );
}

function Particulars({ order }: { order: Order }) {
  const format = useFormat();
  switch (order.status) {
    case "asking":
      return <Question threadId={order.threadId} />;
    case "paused":
      return <Pause order={order} />;
    case "limited":
      return <Limit reason={order.reason} />;
    case "failed":
      return <p>{order.reason}</p>;
    default:
      return (
        <>
          <p className="note">
            {order.endedAt ? (
              format.duration(Date.parse(order.endedAt) - Date.parse(order.startedAt))
            ) : (
              <Elapsed since={order.startedAt} />
            )}
          </p>
          <UsageLine usage={order.usage} />
        </>
      );
  }
}

function Question({ threadId }: { threadId: string }) {
  const words = useWords();
  const { name } = useAgentWords();
  const askers = useAgents().filter(({ waitingOn }) => waitingOn.includes("king"));
  const asker = askers.find((agent) => agent.activeThreadId === threadId)?.id ?? "shogun";
  return (
    <>
      <p>{words.asks(name(asker))}</p>
      {asker !== "shogun" && (
        <Button kind="primary" onClick={() => show({ agent: asker, write: true })}>
          {words.answer(name(asker))}
        </Button>
      )}
    </>
  );
}

function Pause({ order: { threadId: id, reason } }: { order: Order }) {
  const words = useWords();
  const resume = useMutation({
    mutationFn: () => answer(api.POST("/api/threads/{id}/continue", { params: { path: { id } } })),
  });
  return (
    <>
      <p>{reason}</p>
      <Button kind="primary" disabled={resume.isPending} onClick={() => resume.mutate()}>
        <Play />
        {words.continue}
      </Button>
      <Problem error={resume.error} />
    </>
  );
}

function Limit({ reason }: { reason?: string }) {
  const words = useWords();
  const { resets } = useAgentWords();
  const format = useFormat();
  const [soonest] = useAgents()
    .flatMap(({ limitedUntil }) => limitedUntil ?? [])
    .sort();
  const parts = [reason, soonest && resets(format.moment(soonest)), words.kept];
  return <p>{parts.filter(Boolean).join(" · ")}</p>;
}
