import { held } from "./kit/army";
import { withModel, type Reply } from "./kit/model";
import type { Room } from "./kit/room";
import { expect, test } from "./kit/test";

/** Each criterion's verdicts, by iteration. */
function grid({ page }: Room): Promise<string[]> {
  return page
    .getByRole("region", { name: "Criteria" })
    .locator("tbody tr")
    .evaluateAll((rows) =>
      rows.map((row) => [...row.querySelectorAll("[role=img]")].map((m) => m.ariaLabel).join()),
    );
}

test("a task is started by keyboard, runs out, and is resumed", async ({ page, room }) => {
  await room.thread("Tasks").press("Enter");
  await page.getByLabel("What is to be done").fill("$ echo bale >> store");
  await room.field("Criterion 1").fill("test -e store");
  await page.keyboard.press("Enter");
  await expect(room.field("Criterion 2")).toBeFocused();
  await page.keyboard.insertText("echo $(wc -l < store) bales; test $(wc -l < store) = 3");
  await page.getByLabel("Iterations at most").fill("2");
  await page.reload();
  await room.expectPresentable("new-task", "完了条件");
  await room.button("Start").press("Enter");

  const state = page.locator("main header").getByRole("status");
  await expect(state).toHaveText("Limit reached");
  expect(await grid(room)).toEqual(["Met,Met", "Not met,Not met"]);
  await expect(page.getByRole("region", { name: "Iteration 2" })).toContainText("2 bales");
  await room.button("Iteration 1").press("Enter");
  await expect(page.getByRole("region", { name: "Iteration 1" })).toContainText("1 bales");

  await room.button("Resume").press("Enter");
  await expect(state).toHaveText("Completed");
  expect(await grid(room)).toEqual(["Met,Met,Met", "Not met,Not met,Met"]);

  await page.getByRole("link", { name: "Open its thread" }).click();
  await room.tab("Timeline").click();
  await room.button(/^Executor: Completed/).click();
  await expect(page.getByRole("dialog", { name: "Executor" })).toContainText("echo bale");
  await page.keyboard.press("Escape");
  await page.getByRole("link", { name: "Open its task" }).click();
  await room.thread("Tasks").click();
  await expect(page.getByRole("region", { name: "Your tasks" })).toContainText(
    /echo bale.*Completed.*Iteration 3 of 7/,
  );
});

test("a refused task says why, and a running one is cancelled", async ({ army, page, room }) => {
  await room.thread("Tasks").click();
  await page.getByLabel("What is to be done").fill(held("echo digging-$((1+1))"));
  await page.getByLabel("Kind of criterion 1").selectOption("Sentence");
  await room.field("Criterion 1").fill("true");
  await page.getByLabel("Protected paths").fill("../outside");
  await room.button("Start").click();
  await expect(page.getByRole("alert")).toContainText("../outside");

  await page.getByLabel("Protected paths").clear();
  await page.getByLabel("Kind of criterion 1").selectOption("Command");
  await room.button("Start").click();
  await expect(page.getByRole("region", { name: "Latest step" })).toContainText("digging-2");
  await expect(page.locator("[aria-current=step]")).toHaveText("Execute");
  const state = page.locator("main header").getByRole("status");
  await room.button("Cancel the task").click();
  await expect(state).toHaveText("Cancelled");

  army.write("go");
  await room.button("Resume").click();
  await expect(state).toHaveText("Completed");
});

const json = (value: object): Reply => ({ text: JSON.stringify(value) });
const intake = (status: string, ...questions: string[]) =>
  json({ status, clarification_questions: questions, rejection_reason: "" });
const attempt = (path: string, approach: string): Reply[] => [
  { tool: ["write", { path, content: approach }] },
  json({
    status: "success",
    output: `Wrote \`${path}\`.`,
    artifacts: [path],
    approach,
    strategy_tags: ["backoff"],
    discoveries: [],
  }),
];
const summary = (approach: string, content: string) =>
  json({
    approach,
    reason: "One file was written.",
    next_action: "",
    knowledge_entries: [
      { type: "lesson", category: "uploads", content, confidence: "high", example_file: "" },
    ],
  });
const ruling = (is_met: boolean, evidence: string, suggested_next_action = "") =>
  json({
    evaluations: { c2: { is_met, evidence, confidence: 0.9 } },
    overall_reason: "",
    suggested_next_action,
  });

test.describe("on a model", () => {
  withModel({
    intake: [intake("needs_clarification", "How often may an upload retry?"), intake("accepted")],
    executor: [...attempt("retry.rs", "Add a backoff"), ...attempt("retry.md", "Write the page")],
    summarizer: [
      summary("Add a backoff", "The store answers 503 while it compacts."),
      summary("Write the page", "Each policy has a page of its own."),
    ],
    judge: [
      ruling(false, "No page mentions retries.", "Describe the backoff in retry.md."),
      ruling(true, "`retry.md` gives the limit and the delays."),
    ],
  });

  test("a question is answered, and evidence, knowledge and tokens show", async ({
    page,
    room,
  }) => {
    await room.thread("Tasks").click();
    await page.getByLabel("What is to be done").fill("Make uploads survive a 503");
    await room.field("Criterion 1").fill("ls retry.rs");
    await room.button("Add a criterion").click();
    await page.getByLabel("Kind of criterion 2").selectOption("Sentence");
    await room.field("Criterion 2").fill("The retry policy is documented");
    await room.button("Start").click();
    await expect(page.getByText("How often may an upload retry?").first()).toBeVisible();
    await room.expectPresentable("task-question", "開始の前に確認があります");

    await room.thread("New thread").click();
    await page.getByRole("link", { name: "1 needs you" }).click();
    await room.field("Your answer").fill("Five times");
    await page.keyboard.press("Control+Enter");
    await expect(page.locator("main header").getByRole("status")).toHaveText("Completed");
    await expect(page.getByRole("link", { name: "needs you" })).toBeHidden();
    expect(await grid(room)).toEqual(["Met,Met", "Not met,Met"]);
    await expect(page.getByRole("row", { name: "Tokens" })).toHaveText("Tokens6K6K");
    await expect(page.getByRole("region", { name: "Knowledge" })).toContainText("it compacts");
    await room.button("Iteration 1").click();
    await expect(page.getByRole("region", { name: "Iteration 1" })).toContainText(
      /90% sure.*No page mentions retries.*Describe the backoff/s,
    );
    await room.expectPresentable("task", "ナレッジ");
  });
});
