import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Army } from "./kit/army";
import { expect, test } from "./kit/test";

const GATE = `/// How the gate is kept.
pub struct Gate {
    guards: u32,
}

impl Gate {
    pub fn new() -> Self {
        Self { guards: 2 }
    }

    pub fn name(&self) -> &str {
        "east"
    }
}
`;

function git(army: Army, ...words: string[]): string {
  const env = { PATH: process.env.PATH, HOME: army.scratch };
  return execFileSync("git", words, { cwd: army.root, env, encoding: "utf8", stdio: "pipe" });
}

function makeRepository(army: Army) {
  army.write("gate.rs", GATE);
  git(army, "init");
  git(army, "add", "gate.rs", "config");
  git(army, "-c", "user.name=King", "-c", "user.email=king@example.com", "commit", "-m", "Begin");
}

test("changes are reviewed, commented on and applied", async ({ army, page, room }) => {
  makeRepository(army);
  await page.getByRole("switch", { name: "Isolate" }).press("Space");
  await room.expectPresentable("isolate", "隔離");
  const thread = await room.order(
    "$ sed -i 's/guards: 2/guards: 12/' gate.rs",
    "$ sed -i s/east/north/ gate.rs; echo '<img src=x> 見張り' > '当番 表.md'",
  );
  await expect(room.standing).toContainText("Done");
  expect(army.read("gate.rs")).toBe(GATE);
  await room.expectPresentable("isolated", "変更をレビュー");

  await page.getByRole("link", { name: "Review changes" }).press("Enter");
  const gate = page.getByRole("group", { name: "gate.rs" });
  await expect(gate.locator("summary")).toContainText(/Ashigaru [12], Ashigaru [12]/);
  await expect(gate.locator("[data-sign='+']")).toContainText(["guards: 12", "north"]);
  await expect(gate.locator("[data-sign='-'] .hljs-string")).toHaveText('"east"');
  const rota = page.getByRole("group", { name: "当番 表.md" });
  await expect(rota).toContainText(/Ashigaru 2.*<img src=x> 見張り/);

  await gate.locator("summary").focus();
  for (const key of ["Tab", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowDown", "Enter"]) {
    await page.keyboard.press(key);
  }
  await expect(room.field("Comment on line 8")).toBeFocused();
  await page.keyboard.insertText("Twelve is too many.\n$ sed -i s/12/6/ gate.rs");
  await room.expectPresentable("review", "指示として送信");
  await room.field("Comment on line 8").press("Enter");
  await expect(gate.locator("[data-sign='+']").first()).toContainText("guards: 6");
  expect((await army.mail(thread)).findLast(({ from }) => from === "king")?.body).toMatch(
    /^About line 8 of `gate.rs`: `Self { guards: 12 }`\n\nTwelve is too many/,
  );
  await expect(page.locator("main header")).toContainText("Done");

  const clash = GATE.replace("east", "west");
  army.write("gate.rs", clash);
  await room.button("Apply").press("Enter");
  await expect(page.getByText("Nothing was changed.").locator("..")).toContainText("gate.rs");
  expect(army.read("gate.rs")).toBe(clash);
  expect(existsSync(join(army.root, "当番 表.md"))).toBe(false);
  await room.expectPresentable("conflict", "競合しています");

  const meanwhile = GATE.replace("is kept", "is held");
  army.write("gate.rs", meanwhile);
  await room.button("Apply").press("Enter");
  await expect(page.getByText("Applied: 2 files")).toBeVisible();
  expect(army.read("gate.rs")).toBe(meanwhile.replace("east", "north").replace(": 2", ": 6"));
  await expect(page.getByText("Nothing has landed that is not in your files.")).toBeVisible();
});

test("the switch is refused outside git, and a thread is discarded", async ({
  army,
  page,
  room,
}) => {
  const thread = await army.createThread("Gate");
  await room.open(thread);
  const isolate = page.getByRole("switch", { name: "Isolate" });
  await isolate.click();
  await expect(page.getByRole("alert")).toContainText("repository");
  await expect(isolate).not.toBeChecked();

  makeRepository(army);
  await isolate.click();
  await expect(isolate).toBeChecked();
  await room.order("$ rm gate.rs");
  await expect(room.standing).toContainText("Done");
  await page.getByRole("link", { name: "Review changes" }).click();
  await expect(page.getByRole("group").getByRole("img", { name: "Deleted" })).toBeVisible();

  await room.button("Discard").click();
  await expect(room.button("Cancel")).toBeFocused();
  await page.getByRole("dialog").getByRole("button", { name: "Discard" }).click();
  const kept = await page.getByText("Discarded.").locator("code").first().innerText();
  expect(git(army, "ls-tree", "--name-only", kept)).toBe("config\n");
  expect(existsSync(join(army.root, ".shogun/worktrees", thread))).toBe(false);
  expect(army.read("gate.rs")).toBe(GATE);
});

test("an isolated task on the army leads to its review", async ({ army, page, room }) => {
  makeRepository(army);
  await room.thread("Tasks").click();
  await page.getByLabel("What is to be done").fill("$ echo watch > rota");
  await room.field("Criterion 1").fill("test -e rota");
  await page.getByRole("switch", { name: "Use the army" }).check();
  await page.getByRole("switch", { name: "Isolate" }).check();
  await room.button("Start").click();
  await expect(page.locator("main header").getByRole("status")).toHaveText("Completed");

  await page.getByRole("link", { name: "Review changes" }).click();
  await expect(page.getByRole("group", { name: "rota" })).toContainText(/Ashigaru 1.*watch/);
  expect(existsSync(join(army.root, "rota"))).toBe(false);
});
