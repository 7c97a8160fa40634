// Gives an order over gRPC-Web, follows it, makes two bad calls, and prints what it saw.

import { readFileSync } from "node:fs";

import { createFileRegistry, fromBinary } from "@bufbuild/protobuf";
import { FileDescriptorSetSchema } from "@bufbuild/protobuf/wkt";
import { Code, createClient } from "@connectrpc/connect";
import { createGrpcWebTransport } from "@connectrpc/connect-web";

const { GATEWAY, PROTOS, SHOGUN_TOKEN } = process.env;
const protos = createFileRegistry(fromBinary(FileDescriptorSetSchema, readFileSync(PROTOS)));
const transport = createGrpcWebTransport({ baseUrl: GATEWAY });
const client = (name) => createClient(protos.getService(`shogun.v1.${name}`), transport);
const as = (token) => ({ headers: { authorization: `Bearer ${token}` } });
const refusal = (call) => call.catch((error) => [Code[error.code], error.rawMessage]);

const threads = client("ThreadService");
const { afterSeq } = await threads.sendMessage({ body: "東の門\nwest" }, as(SHOGUN_TOKEN));

const mail = [];
for await (const { update } of client("EventService").watch({ afterSeq }, as(SHOGUN_TOKEN))) {
  const kind = update.case === "event" ? update.value.kind : undefined;
  if (kind?.case === "message") mail.push(kind.value);
  if (kind?.case === "order" && kind.value.endedAt) break;
}

const seen = {
  messages: mail.length,
  answer: mail.at(-1).body,
  unknownThread: await refusal(threads.getThread({ threadId: "none" }, as(SHOGUN_TOKEN))),
  wrongToken: await refusal(threads.listThreads({}, as("wrong"))),
};
// The event stream never ends by itself.
process.stdout.write(JSON.stringify(seen), () => process.exit());
