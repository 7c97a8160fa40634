import { useMutation, useQuery } from "@tanstack/react-query";
import { Plug, RefreshCw } from "lucide-react";
import { answer, api } from "@/api/client";
import type { Channel } from "@/api/types";
import { stateLooks } from "@/features/agents/states";
import { useFormat } from "@/i18n/format";
import { refresh } from "@/live/refresh";
import { Markdown } from "@/markdown/Markdown";
import { Badge, type Look } from "@/ui/Badge";
import { Button } from "@/ui/Button";
import { Moment } from "@/ui/clock";
import { DialogActions } from "@/ui/Dialog";
import { Pending, Problem } from "@/ui/Placeholder";
import { Callout, Sheet } from "@/ui/Sheet";
import css from "./channels.module.css";
import { ChannelIcon } from "./marks";
import { channelsQuery } from "./queries";
import { useWords } from "./words";

const EXAMPLE = '```json\n{ "channels": { "telegram": {} } }\n```';

const looks: Record<Channel["state"], Look> = {
  up: { icon: Plug, tone: "good" },
  connecting: stateLooks.waiting,
  retrying: { icon: RefreshCw, tone: "waiting" },
  failed: stateLooks.failed,
  offline: stateLooks.offline,
};

export default function ChannelsPage() {
  const words = useWords();
  const query = useQuery({ ...channelsQuery, staleTime: 0 });
  if (!query.data) return <Pending query={query} />;
  return (
    <Sheet title={words.channels} lead={words.lead}>
      <Problem error={query.error} />
      {query.data.length === 0 && <Markdown text={`${words.none}\n${EXAMPLE}\n${words.token}`} />}
      {query.data.map((channel) => (
        <Card key={channel.id} channel={channel} />
      ))}
    </Sheet>
  );
}

function Card({ channel }: { channel: Channel }) {
  const words = useWords();
  const format = useFormat();
  const { id, state, lastError, lastErrorAt } = channel;
  const decide = useMutation({
    mutationFn: (request: () => Parameters<typeof answer>[0]) => answer(request()),
    onSettled: () => void refresh("channels"),
  });
  const approve = (code: string) =>
    decide.mutate(() => api.POST("/api/pairings/{code}/approve", { params: { path: { code } } }));
  const deny = (code: string) =>
    decide.mutate(() => api.DELETE("/api/pairings/{code}", { params: { path: { code } } }));
  const revoke = (sender: string) =>
    decide.mutate(() =>
      api.DELETE("/api/channels/{channel}/admitted/{sender}", {
        params: { path: { channel: id, sender } },
      }),
    );
  return (
    <section className={css.card} aria-label={words.name(id)} data-tone={looks[state].tone}>
      <header>
        <ChannelIcon id={id} />
        <h2>{words.name(id)}</h2>
        <span className="note truncate" title={channel.holder}>
          {channel.account}
        </span>
        <Badge look={looks[state]}>{words.states[state]}</Badge>
      </header>
      {lastError && (
        <p>
          <span className="note">
            {words.lastError} {lastErrorAt && <Moment at={lastErrorAt} />}
          </span>
          <br />
          {lastError}
        </p>
      )}
      <Problem error={decide.error} />
      {channel.pairings.map(({ code, sender, senderName, expiresAt }) => (
        <Callout key={code}>
          <div className={css.pairing}>
            <p>
              <bdi>{senderName}</bdi> {words.asks}
              <br />
              <span className="note">
                {words.id(sender)} · {words.expires(format.moment(expiresAt))}
              </span>
            </p>
            <code>{code}</code>
          </div>
          <p className="note">{words.warning}</p>
          <DialogActions>
            <Button onClick={() => deny(code)}>{words.deny}</Button>
            <Button kind="primary" onClick={() => approve(code)}>
              {words.approve}
            </Button>
          </DialogActions>
        </Callout>
      ))}
      {channel.admitted.length > 0 && (
        <div>
          <h3 className="eyebrow">{words.admitted}</h3>
          <ul className={css.admitted}>
            {channel.admitted.map(({ sender, senderName, approvedAt }) => (
              <li key={sender}>
                <bdi className="truncate">{senderName}</bdi>
                <span className="note">
                  {words.id(sender)} · <Moment at={approvedAt} />
                </span>
                <Button onClick={() => revoke(sender)}>{words.revoke}</Button>
              </li>
            ))}
          </ul>
        </div>
      )}
    </section>
  );
}
