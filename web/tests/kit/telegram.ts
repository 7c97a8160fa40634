import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { serve } from "./server";

interface Call {
  offset?: number;
  chat_id?: number | string;
  text?: string;
}

/** As much of the Bot API as a private chat needs. */
export class Telegram {
  url = "";
  private readonly updates: object[] = [];
  private readonly sent: Call[] = [];
  private revoked = false;

  static async start(): Promise<Telegram> {
    const telegram = new Telegram();
    const { url } = await serve((request, response) => {
      void json(request)
        .catch(() => ({}))
        .then((call) => telegram.answer(request.url?.split("/").at(-1), call as Call))
        .then((result) => {
          const refusal = { ok: false, error_code: 401, description: "Unauthorized" };
          response.writeHead(telegram.revoked ? 401 : 200, { "content-type": "application/json" });
          response.end(JSON.stringify(telegram.revoked ? refusal : { ok: true, result }));
        });
    });
    telegram.url = url;
    return telegram;
  }

  say(id: number, first_name: string, text: string) {
    const update_id = this.updates.length;
    const [from, chat] = [
      { id, first_name, is_bot: false },
      { id, type: "private" },
    ];
    const date = Math.floor(Date.now() / 1000);
    this.updates.push({ update_id, message: { message_id: update_id, date, from, chat, text } });
  }

  /** All that the bot has sent to a person. */
  toldTo(id: number): string {
    return this.sent
      .flatMap(({ chat_id, text }) => (Number(chat_id) === id ? text : []))
      .join("\n");
  }

  revokeToken() {
    this.revoked = true;
  }

  private async answer(method: string | undefined, call: Call): Promise<unknown> {
    switch (method) {
      case "getMe":
        return { id: 123, is_bot: true, first_name: "Castle", username: "castle_bot" };
      case "getUpdates":
        await sleep(200);
        return this.updates.slice(call.offset);
      case "sendMessage":
        return { message_id: this.sent.push(call) };
      default:
        return true;
    }
  }
}
