import { create } from "zustand";
import { persist } from "zustand/middleware";
import { browserStorage } from "./storage";

export type Language = "en" | "ja";
export type Theme = "system" | "light" | "dark";

interface Settings {
  language: Language;
  theme: Theme;
  notify: boolean;
  /** Whether new threads and tasks are isolated. Unset follows the configuration. */
  isolate?: boolean;
  /** Agents without a tile. Kept this way round so that a new agent gets one. */
  hiddenTiles: string[];
}

/** This browser's preferences. */
export const useSettings = create<Settings>()(
  persist(
    (): Settings => ({
      language: navigator.language.startsWith("ja") ? "ja" : "en",
      theme: "system",
      notify: true,
      hiddenTiles: [],
    }),
    { name: "shogun.settings", storage: browserStorage() },
  ),
);

/** Keeps the document's language and theme in step with the settings. */
export function applySettings() {
  const apply = ({ language, theme }: Settings) => {
    document.documentElement.lang = language;
    document.documentElement.dataset.theme = theme;
  };
  apply(useSettings.getState());
  useSettings.subscribe(apply);
}
