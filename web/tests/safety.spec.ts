import { serve } from "./kit/server";
import { expect, test } from "./kit/test";

test.use({ viewport: { width: 1440, height: 1600 } });

test("Markdown is rendered, and nothing hostile in it runs or loads", async ({
  army,
  page,
  room,
}) => {
  const outside = await serve();
  const thread = await army.createThread("<img src=x onerror=document.title='ran'>");
  await room.open(thread);
  const attacks = [
    "<script>document.body.dataset.ran = 1</script>",
    `<img src="${outside.url}/raw" onerror="document.body.dataset.ran = 1">`,
    `<iframe src="${outside.url}"></iframe><style>* { display: none }</style>`,
    `![beacon](${outside.url}/image)`,
    "[script](javascript:document.body.dataset.ran=1) [data](data:text/html,x) [ours](/api/stop)",
    "| Post | Men |\n|---|--:|\n| Gate | 12 |",
    "- [x] watered the horses",
    "```rust\nfn main() {} // </code><script>\n```",
  ];
  army.tellKing(thread, attacks.join("\n\n"));

  const speech = room.speeches.first();
  await expect(speech.getByRole("cell", { name: "Gate" })).toBeVisible();
  await expect(speech.locator(".hljs-keyword")).toHaveText("fn");
  await expect(speech).toContainText("<script>document.body.dataset.ran = 1</script>");
  await expect(page.locator("main").locator("script, img, iframe, style")).toHaveCount(0);
  await expect(speech.getByRole("link")).toHaveText(["beacon"]);
  await expect(speech.getByRole("link")).toHaveAttribute("rel", "noopener noreferrer");
  await room.expectAccessible();

  await room.order(`$ printf '\\033[31m<img src=%s>\\033[0m' ${outside.url}/tile`);
  await expect(room.tile("Ashigaru 1").locator("pre")).toHaveText(`<img src=${outside.url}/tile>`);

  // Nesting that overflows a parser's stack, and a body near the limit.
  army.tellKing(thread, `${">".repeat(5_000)} deep`);
  army.tellKing(thread, "[a](".repeat(200_000));
  await room.button("Show all").click();
  await room.order("Still standing");

  await expect(page.locator("body")).not.toHaveAttribute("data-ran");
  expect(outside.connections()).toBe(0);
});

test("no parameter points the page at another server", async ({ army, page, room }) => {
  const outside = await serve();
  const names = ["gatewayUrl", "gateway", "api", "url", "ws", "agent", "pane"];
  const query = names.map((name) => `${name}=${encodeURIComponent(outside.url)}`).join("&");
  const response = await page.goto(`${army.url}/?${query}#${query}`);
  const policy = response?.headers()["content-security-policy"];
  expect(policy).toContain("default-src 'none'");
  expect(policy).not.toMatch(/unsafe|\*|data:/);

  await room.order("Count the rice");
  await expect(room.speeches).toHaveCount(2);
  expect(outside.connections()).toBe(0);
});
