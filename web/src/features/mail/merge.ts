import type { Message } from "../../api/types";

/** Each message once, oldest first. Where two copies differ, the discarded one is the later. */
export function mergeMail(...sources: Message[][]): Message[] {
  const bySeq = new Map<number, Message>();
  for (const message of sources.flat()) {
    if (message.discarded || !bySeq.has(message.seq)) bySeq.set(message.seq, message);
  }
  return [...bySeq.values()].sort((a, b) => a.seq - b.seq);
}
