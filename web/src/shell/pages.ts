import { Search, type LucideIcon } from "lucide-react";
import { lazy, type ComponentType } from "react";
import { NewThreadPage, ThreadPage } from "@/features/room/pages";
import type { Language } from "@/settings/settings";

interface Page {
  path: string;
  component: ComponentType;
  /** Gives the page a link above the threads. */
  link?: { icon: LucideIcon; label: Record<Language, string> };
}

/** Every page. All but the room are lazy, which keeps them out of the first load. */
export const pages: Page[] = [
  { path: "/", component: NewThreadPage },
  { path: "/threads/:id", component: ThreadPage },
  {
    path: "/search",
    component: lazy(() => import("@/features/search/SearchPage")),
    link: { icon: Search, label: { en: "Search", ja: "検索" } },
  },
];
