import { send, withModel } from "./kit/model";
import { expect, test } from "./kit/test";

test.describe("a model that asks first", () => {
  withModel({
    shogun: [
      { text: `${send("king", "question", "Which gate?")}\nTOOL:waitForMessage` },
      { text: send("king", "done", "The east gate it is.") },
    ],
  });

  test("the question is flagged, and tokens and cost are counted", async ({ page, room }) => {
    await expect(page.getByText("openai scripted").first()).toBeVisible();
    await expect(page.getByText("Connect a real one")).toBeHidden();
    await room.order("Mend the gate");
    await expect(room.standing).toContainText("Shogun has asked you something");
    await expect(page.getByRole("link", { name: "1 needs you" })).toBeVisible();
    await expect(room.post("Shogun")).toContainText("Waits on you");

    await room.order("East");
    await expect(room.standing).toContainText(/Done.*2 turns.*3K tokens · \$0\.12/);
    await expect(page.locator("main header").first()).toContainText("3K tokens");
    await expect(room.tile("Shogun")).toContainText("1.5K tokens");
    await room.post("Shogun").click();
    await expect(page.getByRole("dialog")).toContainText(/All threads: 2 turns.*3K tokens/);
  });
});

test.describe("a model over its usage limit", () => {
  withModel({ shogun: [{ retryAfterSeconds: 7200 }] });

  test("the reset time is shown", async ({ room }) => {
    await room.order("Mend the gate");
    await expect(room.standing).toContainText(/Usage limit.*Resets .*\d\d:\d\d/);
    await expect(room.post("Shogun")).toContainText(/Limited.*Resets .*\d\d:\d\d/);
    await room.expectAccessible();
  });
});
