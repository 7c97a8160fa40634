import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { Link, useSearchParams } from "wouter";
import { answer, api } from "@/api/client";
import type { Message } from "@/api/types";
import { Envelope } from "@/features/mail/Envelope";
import { threadPath } from "@/features/room/address";
import { useThread } from "@/features/threads/useThread";
import { defineWords } from "@/i18n/words";
import { LongList, useLongList } from "@/ui/LongList";
import { Pending, Placeholder } from "@/ui/Placeholder";
import { excerpt } from "./excerpt";
import css from "./search.module.css";

const useWords = defineWords({
  en: {
    search: "Search all threads",
    hint: "Finds any piece of a title or body, in every thread's mail.",
    found: (count: number, more: boolean) => `${count}${more ? "+" : ""} found`,
  },
  ja: {
    search: "すべてのスレッドを検索",
    hint: "全スレッドのメールから、件名や本文の一部を探します。",
    found: (count, more) => `${count} 件${more ? "以上" : ""}`,
  },
});

const TYPING_PAUSE_MS = 200;
const seqOf = (message: Message) => message.seq;

export default function SearchPage() {
  const words = useWords();
  const [params, setParams] = useSearchParams();
  const query = params.get("q") ?? "";
  const [typed, setTyped] = useState(query);
  useEffect(() => {
    const q = typed.trim();
    if (q === query) return;
    const timer = setTimeout(() => setParams({ q }, { replace: true }), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed, query, setParams]);
  return (
    <div className={css.page}>
      <div className={css.form} role="search">
        <h1>{words.search}</h1>
        <input
          type="search"
          autoFocus
          aria-label={words.search}
          value={typed}
          onChange={(event) => setTyped(event.target.value)}
        />
      </div>
      {query ? <Results q={query} /> : <Placeholder>{words.hint}</Placeholder>}
    </div>
  );
}

function Results({ q }: { q: string }) {
  const words = useWords();
  const results = useInfiniteQuery({
    queryKey: ["search", q],
    gcTime: 0,
    placeholderData: keepPreviousData,
    initialPageParam: undefined as number | undefined,
    queryFn: ({ pageParam: before, signal }) =>
      answer(api.GET("/api/search", { params: { query: { q, before } }, signal })),
    getNextPageParam: ({ messages, more }) => (more ? messages.at(-1)?.seq : undefined),
    select: ({ pages }) => pages.flatMap((page) => page.messages),
  });
  const list = useLongList({ items: results.data ?? [], keyOf: seqOf, rowHeight: 90 });
  const { hasNextPage, isFetching, isError, fetchNextPage } = results;
  const atEnd = list.view.range?.endIndex === list.items.length - 1;
  useEffect(() => {
    if (atEnd && hasNextPage && !isFetching && !isError) void fetchNextPage();
  }, [atEnd, hasNextPage, isFetching, isError, fetchNextPage]);
  if (!results.data) return <Pending query={results} />;
  return (
    <>
      <p className={`note ${css.count}`} role="status">
        {words.found(results.data.length, results.hasNextPage)}
      </p>
      <LongList list={list}>{(message) => <Result message={message} query={q} />}</LongList>
    </>
  );
}

function Result({ message, query }: { message: Message; query: string }) {
  const thread = useThread(message.threadId);
  const { before, match, after } = excerpt(message.body, query);
  const pane = message.from === "king" || message.to === "king" ? undefined : "mail";
  return (
    <Link
      href={threadPath(message.threadId, { pane, message: message.seq })}
      className={css.result}
    >
      <h2 className="truncate">{thread?.title}</h2>
      <Envelope message={message} />
      <p>
        {before}
        {match && <mark>{match}</mark>}
        {after}
      </p>
    </Link>
  );
}
