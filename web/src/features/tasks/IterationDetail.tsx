import type { Iteration, Task } from "@/api/types";
import { plainOutput } from "@/features/tiles/terminal";
import { UsageLine } from "@/features/usage/UsageLine";
import { Markdown } from "@/markdown/Markdown";
import { Callout, Section } from "@/ui/Sheet";
import { CriterionName, VerdictMark } from "./Grid";
import css from "./tasks.module.css";
import { useTaskWords } from "./words";

/** The evidence for each of an iteration's verdicts, and what was tried. */
export function IterationDetail({ task, iteration }: { task: Task; iteration: Iteration }) {
  const words = useTaskWords();
  const facts = [
    [words.approach, iteration.approach],
    [words.outcome, [iteration.reason, iteration.overallReason].join("\n").trim()],
    [words.advice, iteration.advice],
    [words.files, iteration.filesModified.join(", ")],
    [words.tools, iteration.toolsUsed.join(", ")],
    [words.tags, iteration.strategyTags.join(", ")],
  ].filter(([, value]) => value);
  return (
    <Section title={words.iteration(iteration.number)}>
      <UsageLine usage={iteration.usage} />
      {iteration.errorType && <Callout>{words.broke(iteration.errorType)}</Callout>}
      {iteration.protectedChanged.length > 0 && (
        <Callout>
          {words.protectedChanged} <code>{iteration.protectedChanged.join(", ")}</code>
        </Callout>
      )}
      <ul className={css.evidence}>
        {task.criteria.map((criterion, at) => {
          const verdict = iteration.verdicts.find(({ criterion }) => criterion === at);
          if (!verdict) return null;
          return (
            <li key={at}>
              <VerdictMark verdict={verdict} />
              <p>
                <CriterionName criterion={criterion} />{" "}
                {!criterion.command && (
                  <span className="note">
                    {words.confidence(Math.round(verdict.confidence * 100))}
                  </span>
                )}
              </p>
              {criterion.command ? (
                <pre tabIndex={0}>{plainOutput(verdict.evidence)}</pre>
              ) : (
                <Markdown text={verdict.evidence} />
              )}
            </li>
          );
        })}
      </ul>
      <dl className={css.record}>
        {facts.map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      {iteration.output && (
        <details className={css.said}>
          <summary>{words.said}</summary>
          <Markdown text={iteration.output} />
        </details>
      )}
    </Section>
  );
}
