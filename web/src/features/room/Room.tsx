import { Tabs } from "@base-ui/react/tabs";
import { ChartGantt, LayoutGrid, Mails, ScrollText, type LucideIcon } from "lucide-react";
import { lazy, Suspense, useDeferredValue, type ReactNode } from "react";
import { Chain } from "@/features/chain/Chain";
import { MailPane } from "@/features/mail/MailPane";
import { Tiles } from "@/features/tiles/Tiles";
import { Pending } from "@/ui/Placeholder";
import { useMedia } from "@/ui/useMedia";
import { PANES, show, useView, type Pane } from "./address";
import css from "./room.module.css";
import { useWords } from "./words";

const Timeline = lazy(() => import("@/features/timeline/Timeline"));
const AgentView = lazy(() => import("@/features/tiles/AgentView"));

/** On a narrow screen the conversation is one more tab. */
type Tab = Pane | "orders";

const icons: Record<Tab, LucideIcon> = {
  orders: ScrollText,
  tiles: LayoutGrid,
  mail: Mails,
  timeline: ChartGantt,
};

/** The king's side, given as children, and beside it the camp. */
export function Room({ threadId, children }: { threadId?: string; children: ReactNode }) {
  const words = useWords();
  const view = useView();
  const narrow = useMedia("(width < 860px)");
  // The conversation is drawn, and asks for its mail, before the tiles take their time.
  const mustered = useDeferredValue(true, false);
  const tabs: readonly Tab[] = narrow ? ["orders", ...PANES] : PANES;
  const throne = <div className={css.throne}>{children}</div>;
  const panels: Record<Tab, ReactNode> = {
    orders: throne,
    tiles: (
      <div className={css.scroll}>
        {narrow && <Chain />}
        {mustered && <Tiles threadId={threadId} />}
      </div>
    ),
    mail: <MailPane threadId={threadId} reach={view.message} />,
    timeline: <Timeline threadId={threadId} />,
  };
  return (
    <>
      {!narrow && throne}
      <Tabs.Root
        render={<section aria-label={words.camp} />}
        className={css.camp}
        value={view.pane ?? tabs[0]}
        onValueChange={(tab: Tab) =>
          show({ pane: tab === "orders" ? undefined : tab, message: undefined })
        }
      >
        {!narrow && <Chain />}
        <Tabs.List className={css.tabs} activateOnFocus>
          {tabs.map((tab) => {
            const Icon = icons[tab];
            return (
              <Tabs.Tab key={tab} value={tab}>
                <Icon />
                {words.panes[tab]}
              </Tabs.Tab>
            );
          })}
        </Tabs.List>
        {tabs.map((tab) => (
          <Tabs.Panel key={tab} value={tab} className={css.panel} tabIndex={-1}>
            <Suspense fallback={<Pending />}>{panels[tab]}</Suspense>
          </Tabs.Panel>
        ))}
      </Tabs.Root>
      <Suspense>
        {view.agent && <AgentView key={view.agent} agentId={view.agent} threadId={threadId} />}
      </Suspense>
    </>
  );
}
