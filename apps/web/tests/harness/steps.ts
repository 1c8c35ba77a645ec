// What a user does on many pages.
import { expect, type Locator, type Page } from "@playwright/test";

export const button = (within: Page | Locator, name: string): Locator =>
  within.getByRole("button", { name, exact: true });

export const card = (page: Page, name: string | RegExp): Locator =>
  page.getByRole("region", { name, exact: true });

/** Presses a button, and answers the question that it asks. */
export async function confirm(page: Page, ask: string, answer = ask): Promise<void> {
  await button(page, ask).click();
  await page.getByRole("dialog").getByRole("button", { name: answer }).click();
  await expect(page.getByRole("dialog")).toHaveCount(0);
}
