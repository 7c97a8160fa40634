import { CornerDownLeft } from "lucide-react";
import { useRef } from "react";
import { Crest } from "@/features/agents/Crest";
import { useProviderName } from "@/features/agents/describe";
import { Composer } from "@/features/composer/Composer";
import { saveDraft, useDraft } from "@/features/composer/drafts";
import { IsolateNew } from "@/features/review/Isolation";
import { useAgents } from "@/live/army";
import { CopyButton } from "@/ui/CopyButton";
import css from "./welcome.module.css";
import { useWords } from "./words";

const NEW_ORDER = { threadId: undefined, to: "shogun" };
const RESTART = "shogun up --provider codex";

/** The start of a thread: what will happen, on which provider, and an order to try. */
export function Welcome() {
  const words = useWords();
  const providerName = useProviderName();
  const agents = useAgents();
  const field = useRef<HTMLTextAreaElement>(null);
  const draft = useDraft(NEW_ORDER);
  const providers = [...new Set(agents.map(providerName))].filter(Boolean);
  const drill = agents.some(({ provider }) => provider === "drill");
  const example = drill ? words.drillOrder : words.realOrder;
  const offerExample = () => {
    if (!draft?.text.includes(example)) {
      saveDraft(NEW_ORDER, draft ? `${draft.text}\n${example}` : example);
    }
    field.current?.focus();
  };
  return (
    <>
      <div className={css.welcome}>
        <div>
          <Crest account="king" />
          <h1>{words.heading}</h1>
          <p className={css.lead}>
            {words.lead(agents.filter(({ role }) => role === "ashigaru").length)}
          </p>

          <h2 className="eyebrow">{words.example}</h2>
          <button type="button" className={css.example} onClick={offerExample}>
            {example}
            <CornerDownLeft />
          </button>

          <h2 className="eyebrow">{words.provider}</h2>
          <p>
            <b>{providers.join(" · ") || words.noProvider}</b>
          </p>
          {drill && (
            <>
              <p className={css.aside}>{words.drill}</p>
              <h2 className="eyebrow">{words.connect}</h2>
              <ol>
                <li>{words.install}</li>
                <li>
                  {words.restart}
                  <span className={css.command}>
                    <code>{RESTART}</code>
                    <CopyButton text={RESTART} />
                  </span>
                </li>
              </ol>
            </>
          )}
        </div>
      </div>
      <div className={css.options}>
        <IsolateNew />
      </div>
      <Composer {...NEW_ORDER} fieldRef={field} autoFocus />
    </>
  );
}
