import { test as base, expect } from "@playwright/test";
import { rmSync } from "node:fs";
import { Army } from "./army";
import { Room } from "./room";

export { expect };

interface Fixtures {
  /** The contents of `shogun.config.json`. */
  config: object;
  /** Variables for `shogun up`, beyond a scratch home and the token. */
  environment: Record<string, string>;
  army: Army;
  /** Signed in, on the first screen. */
  room: Room;
}

/** Any test fails on an uncaught error, a breach of the CSP, or a request to another origin. */
export const test = base.extend<Fixtures>({
  config: [{}, { option: true }],
  environment: [{}, { option: true }],

  army: async ({ config, environment }, use, info) => {
    const army = new Army(environment);
    try {
      await army.start(config);
      await use(army);
    } finally {
      await army.stop();
      rmSync(army.scratch, { recursive: true, force: true });
      if (info.status !== info.expectedStatus) console.log(army.log.slice(-4_000));
    }
  },

  room: async ({ army, page }, use) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (line) => {
      if (line.text().includes("Content Security Policy")) faults.push(line.text());
    });
    page.on("request", (request) => {
      if (new URL(request.url()).origin !== army.url) faults.push(`requested ${request.url()}`);
    });
    await page.goto(army.loginLink);
    await expect(page.getByRole("textbox")).toBeVisible();
    await use(new Room(page));
    expect(faults).toEqual([]);
  },
});
