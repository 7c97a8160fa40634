import { readFileSync } from "node:fs";
import { expect, test } from "./kit/test";

test("each thread has its own URL, mail and draft", async ({ army, page, room }) => {
  const rice = await room.order("Count the rice");
  await expect(room.speeches).toHaveCount(2);
  await room.composer.fill("and the barley");

  await room.thread("New thread").click();
  await expect(room.composer).toHaveValue("");
  await room.order("Mend the gate");
  await expect(room.speeches).toHaveCount(2);
  army.tellKing(rice, "Forty bales");
  await expect.poll(() => army.toldKing(rice)).toBe(2);
  await expect(room.conversation).not.toContainText(/rice|bales/);

  await room.thread("Count the rice").click();
  await expect(page).toHaveURL(`${army.url}/threads/${rice}`);
  await expect(room.speeches).toContainText(["Count the rice", "Count the rice", "Forty bales"]);
  await page.reload();
  await expect(room.composer).toHaveValue("and the barley");
  await page.goBack();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Mend the gate");
});

test("a thread is renamed, exported, and deleted only when confirmed", async ({ page, room }) => {
  await room.order("Count the rice");
  await expect(room.speeches).toHaveCount(2);

  await room.choose("Thread actions", "Rename");
  await expect(page.getByRole("textbox", { name: "Title" })).toBeFocused();
  await page.keyboard.type("Stores <b>");
  await page.keyboard.press("Enter");
  await expect(page).toHaveTitle("Stores <b> · shogun");

  const download = page.waitForEvent("download");
  await room.choose("Thread actions", "Export as Markdown");
  expect(readFileSync(await (await download).path(), "utf8")).toMatch(
    /^# Stores[^]*Count the rice/,
  );

  await room.choose("Thread actions", "Delete");
  await expect(room.button("Cancel")).toBeFocused();
  await room.expectAccessible();
  await page.keyboard.press("Enter");
  await expect(page.getByRole("dialog")).toBeHidden();
  await expect(room.thread("Stores <b>")).toBeVisible();

  const address = page.url();
  await room.choose("Thread actions", "Delete");
  await room.button("Delete").click();
  await expect(page.getByText("Give the order.")).toBeVisible();
  await expect(room.thread("Stores <b>")).toBeHidden();
  await page.goto(address);
  await expect(page.getByText("There is no such thread.")).toBeVisible();
});

test("old mail is reached by scrolling and by a two-character search", async ({
  army,
  page,
  room,
}) => {
  const thread = await army.createThread("Chronicle");
  army.tellKing(thread, "筆頭家老に伝えよ");
  await expect.poll(() => army.toldKing(thread)).toBe(1);
  for (let n = 1; n <= 250; n++) army.tellKing(thread, `Dispatch ${n}`);
  await expect.poll(() => army.toldKing(thread)).toBe(251);
  const oldest = room.speeches.filter({ hasText: "筆頭家老" });

  await room.open(thread);
  await expect(room.speeches.last()).toBeInViewport();
  expect(await room.speeches.count()).toBeLessThan(50);
  await expect(async () => {
    await room.conversation.evaluate((list) => list.scrollTo(0, 0));
    await expect(oldest).toBeInViewport({ timeout: 500 });
  }).toPass();
  await room.button("Latest").click();
  await expect(room.button("Latest")).toBeHidden();
  army.tellKing(thread, "The newest of all");
  const newest = room.speeches.filter({ hasText: "The newest of all" });
  await expect(newest).toBeInViewport();
  await room.composer.fill("A draft that takes room from the list\n".repeat(10));
  await expect(newest).toBeInViewport({ ratio: 0.9 });

  await room.thread("Search").click();
  await page.getByRole("searchbox").fill("家老");
  await expect(page.locator("mark")).toHaveText(["家老"]);
  await room.expectAccessible();
  await page.getByRole("link", { name: "筆頭家老" }).click();
  await expect(oldest).toBeInViewport();
});
