import { remembered, Store, useStore } from "../api/store";

type Theme = "light" | "dark";

/** "light", "dark", or empty to follow the system. */
export const chosenTheme = remembered("troupe.theme");

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const theme = new Store<Theme>("light");

function apply(): void {
  const isDark = chosenTheme.value ? chosenTheme.value === "dark" : systemIsDark.matches;
  const now = isDark ? "dark" : "light";
  document.documentElement.dataset.theme = now;
  theme.set(now);
}
systemIsDark.addEventListener("change", apply);
chosenTheme.subscribe(apply);
apply();

/** For a canvas, which must be drawn again when the theme changes. */
export const useTheme = (): Theme => useStore(theme);

/** The present value of a design token, such as "--accent". */
export const themeColor = (name: string): string =>
  getComputedStyle(document.documentElement).getPropertyValue(name).trim();
