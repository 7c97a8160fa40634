import { defineWords } from "@/i18n/words";

export const useWords = defineWords({
  en: {
    camp: "Camp",
    panes: { orders: "Orders", tiles: "Agents", mail: "Mail", timeline: "Timeline" },
    noThread: "There is no such thread. It may have been deleted.",
  },
  ja: {
    camp: "陣営",
    panes: { orders: "指示", tiles: "エージェント", mail: "メール", timeline: "タイムライン" },
    noThread: "スレッドが見つかりません。削除された可能性があります。",
  },
});
