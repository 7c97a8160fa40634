import { Hourglass, Send } from "lucide-react";
import { useAgentWords } from "@/features/agents/words";
import { Markdown } from "@/markdown/Markdown";
import css from "./output.module.css";
import { glimpse } from "./terminal";
import { passages, type Passage } from "./toolLines";
import { useWords } from "./words";

const GLIMPSED_PASSAGES = 6;

/** An agent's own text, with each tool line drawn as what it asks for. */
export function Said({ text, brief }: { text: string; brief: boolean }) {
  return passages(text)
    .map((passage, at) => <Part key={at} passage={passage} brief={brief} />)
    .slice(brief ? -GLIMPSED_PASSAGES : 0);
}

function Part({ passage, brief }: { passage: Passage; brief: boolean }) {
  const words = useWords();
  const { name } = useAgentWords();
  switch (passage.kind) {
    case "prose":
      return brief ? (
        <p>{glimpse(passage.text)}</p>
      ) : (
        <Markdown text={fencedIfJson(passage.text)} />
      );
    case "wait":
      return (
        <div className={css.deed}>
          <Hourglass />
          {words.waits}
        </div>
      );
    case "send":
      return (
        <div className={css.letter}>
          <div className={css.deed}>
            <Send />
            <b>{words.to(passage.to.split(",").map(name).join(", "))}</b>
            <span className="truncate">{passage.title}</span>
          </div>
          {brief ? <p>{passage.body.replace(/\n+/g, "\n")}</p> : <Markdown text={passage.body} />}
        </div>
      );
  }
}

/** A task's steps answer in JSON, which is no Markdown. */
function fencedIfJson(text: string): string {
  if (!text.startsWith("{")) return text;
  try {
    return `~~~json\n${JSON.stringify(JSON.parse(text), null, 2)}\n~~~`;
  } catch {
    return text;
  }
}
