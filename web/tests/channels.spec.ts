import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { Telegram } from "./kit/telegram";
import { expect, test as base } from "./kit/test";

/* eslint-disable no-empty-pattern -- Playwright reads a fixture's needs from it. */
const test = base.extend<{ telegram: Telegram }>({
  telegram: async ({}, use) => use(await Telegram.start()),
  config: async ({ telegram }, use) =>
    use({ channels: { file: {}, telegram: { apiUrl: telegram.url } } }),
  environment: async ({}, use) => use({ TELEGRAM_BOT_TOKEN: "123:dummy" }),
});

test("a stranger is approved, and their thread shows its origin", async ({
  army,
  page,
  room,
  telegram,
}) => {
  await room.thread("Channels").press("Enter");
  const card = page.getByRole("region", { name: "Telegram" });
  await expect(card).toContainText(/castle_bot.*Connected/);

  telegram.say(41, "<b>Nobody</b>", "Open the gate");
  await expect(card).toContainText(/<b>Nobody<\/b> asks to give orders.*id 41/);
  await room.button("Deny").press("Enter");
  await expect(card).not.toContainText("Nobody");

  telegram.say(42, "Watchtower", "Hello");
  await expect(room.thread("Channels").getByRole("img", { name: "1 to look at" })).toBeVisible();
  const code = await card.locator("code").innerText();
  await expect.poll(() => telegram.toldTo(42)).toContain(code);
  await room.expectPresentable("channels", "承認");
  await room.button("Approve").press("Enter");
  await expect(card).toContainText(/Approved.*Watchtower/);

  telegram.say(42, "Watchtower", "Count the rice");
  await expect(room.thread("Count the rice")).toContainText("Telegram");
  appendFileSync(join(army.root, ".shogun/channels/file_inbox.txt"), "Mend the gate\n");
  await expect(room.thread("Mend the gate")).toContainText("File");
  await room.thread("Count the rice").click();
  await expect(page.locator("main header").first()).toContainText("Watchtower on Telegram");
  await expect(room.thread("Open the gate")).toBeHidden();
  await room.expectPresentable("origin", "Telegram の Watchtower");

  await room.thread("Channels").click();
  await room.button("Revoke").click();
  await expect(card).not.toContainText("Watchtower");
  telegram.revokeToken();
  await expect(card).toContainText(/Failed.*Last error.*token/is);
  await expect(page.getByRole("region", { name: "File" })).toContainText("Connected");
  await room.expectPresentable("channel-failed", "最後のエラー");
});
