import { hostname } from "node:os";
import { held } from "./kit/army";
import { expect, test } from "./kit/test";

test("the first screen teaches, and its example runs", async ({ page, room }) => {
  await expect(page.getByText("drill (no model)").first()).toBeVisible();
  await expect(page.getByText("shogun up --provider codex")).toBeVisible();
  await room.expectAccessible();

  await room.button(/Scout the northern pass/).click();
  await page.keyboard.press("Enter");
  await expect(room.speeches).toHaveCount(2);
  await expect(room.speeches.last()).toContainText("Mend the east gate");
  await expect(room.thread("Scout the northern pass")).toContainText("Done");
});

test("a round shows in the chain, tiles, mail and timeline", async ({ army, page, room }) => {
  const thread = await room.order(held("echo north-$((6*7))"), held("echo south-$((7*8))"));

  await expect(room.tile("Ashigaru 1")).toContainText("north-42");
  await expect(room.tile("Ashigaru 2")).toContainText("south-56");
  await expect(room.post("Shogun")).toContainText("Waits on Karou");
  await expect(room.post("Karou")).toContainText("Waits on Ashigaru 1, 2");
  await expect(room.post("Ashigaru 1")).toContainText(/Working.*echo north/);
  await expect(room.post("Ashigaru 3")).toContainText("Idle");
  await expect(page.getByRole("banner")).toContainText("2 Working");
  await expect(room.tile("Ashigaru 3")).toContainText(`drill (no model) · on ${hostname()}`);
  await expect(room.tile("Karou")).toContainText(/To Ashigaru 1.*To Ashigaru 2/);
  for (const colorScheme of ["dark", "light"] as const) {
    await page.emulateMedia({ colorScheme });
    await room.expectAccessible();
  }

  army.write("go");
  await expect(room.speeches.last()).toContainText(/north-42[^]*south-56/);
  await expect(room.standing).toContainText(/Done.*6 turns/);
  await expect(room.tile("Ashigaru 1")).toContainText("To Karou");

  await room.tab("Mail").click();
  await page.getByLabel("Show mail of").selectOption("Ashigaru 2");
  await expect(room.letters).toContainText([/^Karou→ Ashigaru 2/, /^Ashigaru 2→ Karou/]);
  const report = (await army.mail(thread)).find(({ from }) => from === "ashigaru2");
  await expect(room.letters.last().locator("time")).toHaveAttribute(
    "datetime",
    `${report?.createdAt}`,
  );
  await room.expectAccessible();

  await room.tab("Timeline").click();
  await expect(room.button(/^Karou: Completed/)).toHaveCount(2);
  await room.expectAccessible();
  await room.button(/^Ashigaru 2: Completed/).click();
  await expect(page.getByRole("dialog", { name: "Ashigaru 2" })).toContainText(/south-56.*exit 0/s);
  await room.expectAccessible();
});

test("Stop ends every command, even from behind a dialog", async ({ army, page, room }) => {
  const thread = await room.order(held("echo $$ > pid; echo began-$((1+1))"));
  await expect(room.tile("Ashigaru 1")).toContainText("began-2");
  await army.api.POST("/api/threads/{id}/king-message", {
    params: { path: { id: thread } },
    body: { to: "ashigaru1", body: "never read" },
  });
  await expect(room.post("Ashigaru 1").getByRole("img", { name: "1 queued" })).toBeVisible();

  await room.button("Expand Ashigaru 1").click();
  await expect(page.getByRole("dialog")).toBeVisible();
  await room.stopAll.click();
  await expect(page.getByText("Turns cancelled: 1. Queued mail discarded: 1.")).toBeVisible();
  await expect(room.standing).toContainText("Stopped");
  await expect(page.getByRole("banner")).toContainText("7 Idle");
  await expect(room.speeches.filter({ hasText: "never read" })).toContainText("Discarded unread");
  await expect.poll(() => isRunning(Number(army.read("pid")))).toBe(false);
});

test("one agent is stopped, written to, and its earlier turn opened", async ({ page, room }) => {
  await room.order(held("echo first-$((1+1))"), held("echo other-$((1+2))"));
  await expect(room.tile("Ashigaru 1")).toContainText("first-2");
  await expect(room.tile("Ashigaru 2")).toContainText("other-3");
  await room.button("Stop Ashigaru 1").click();
  await expect(room.tile("Ashigaru 1")).toContainText("Stopped");

  await room.button("Write to Ashigaru 1").click();
  await expect(page.getByRole("textbox", { name: "Order to Ashigaru 1" })).toBeFocused();
  await page.keyboard.insertText("$ echo second-$((2+2))");
  await page.keyboard.press("Enter");
  const output = page.getByRole("region", { name: "Output" });
  await expect(output).toContainText("second-4");
  await page.getByRole("dialog").getByRole("button", { name: "Stopped" }).click();
  await expect(output).toContainText("first-2");

  await page.keyboard.press("Escape");
  await expect(room.button("Write to Ashigaru 1")).toBeFocused();
  await expect(room.conversation).toContainText("You→ Ashigaru 1");
});

test.describe("with a budget of three turns", () => {
  test.use({ config: { limits: { turnsPerOrder: 3 } } });

  test("a paused thread says why, and goes on when told to", async ({ page, room }) => {
    await room.order("Count the rice");
    await expect(room.standing).toContainText(/Paused.*turns/);
    await room.expectAccessible();

    await room.thread("New thread").click();
    await page.getByRole("link", { name: "1 needs you" }).click();
    await room.button("Continue").click();
    await expect(room.standing).toContainText("Done");
    await expect(page.getByRole("link", { name: "needs you" })).toBeHidden();
  });
});

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
