import { useSettings } from "@/settings/settings";

/**
 * Makes the hook through which a feature reads its words in the chosen language.
 * English sets the shape, so a missing translation is a type error.
 */
export function defineWords<Words>(words: { en: Words; ja: NoInfer<Words> }) {
  return function useWords(): Words {
    return words[useSettings((settings) => settings.language)];
  };
}
