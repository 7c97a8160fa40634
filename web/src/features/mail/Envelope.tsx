import { MailX } from "lucide-react";
import type { Message } from "@/api/types";
import { useAgentWords } from "@/features/agents/words";
import { Badge } from "@/ui/Badge";
import { Moment } from "@/ui/clock";
import css from "./mail.module.css";
import { useMailWords } from "./words";

/** A message's FROM, recipient, title and DATE on one line. */
export function Envelope({ message, brief = false }: { message: Message; brief?: boolean }) {
  const words = useMailWords();
  const { name } = useAgentWords();
  const { from, to, title } = message;
  const obvious = brief && (to === "king" || to === "shogun");
  return (
    <div className={css.envelope}>
      <b>{name(from)}</b>
      {!obvious && (
        <span>
          <span role="img" aria-label={words.to}>
            →
          </span>{" "}
          {name(to)}
        </span>
      )}
      <span className="note truncate">{title !== "king-message" && title}</span>
      {message.discarded && <Badge look={{ icon: MailX, tone: "alert" }}>{words.discarded}</Badge>}
      <span className="note">
        <Moment at={message.createdAt} />
      </span>
    </div>
  );
}
