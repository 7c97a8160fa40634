import { createJSONStorage } from "zustand/middleware";

/** Local storage for a persisted store. Where it is full or forbidden, the store lives in memory. */
export function browserStorage<State>() {
  return createJSONStorage<State>(() => ({
    getItem: (name) => localStorage.getItem(name),
    removeItem: (name) => localStorage.removeItem(name),
    setItem: (name, value) => {
      try {
        localStorage.setItem(name, value);
      } catch (error) {
        console.warn(`${name} will not outlast a reload`, error);
      }
    },
  }));
}
