import { useMemo, useSyncExternalStore } from "react";

/** Whether a media query holds now. */
export function useMedia(query: string): boolean {
  const { subscribe, matches } = useMemo(() => {
    const list = matchMedia(query);
    return {
      matches: () => list.matches,
      subscribe: (notify: () => void) => {
        list.addEventListener("change", notify);
        return () => list.removeEventListener("change", notify);
      },
    };
  }, [query]);
  return useSyncExternalStore(subscribe, matches);
}
