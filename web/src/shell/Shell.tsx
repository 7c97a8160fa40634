import { useQuery } from "@tanstack/react-query";
import { KeyRound, Menu, Unplug } from "lucide-react";
import { Suspense, useState } from "react";
import { Link, Route, Switch, useLocation } from "wouter";
import { configQuery } from "@/api/queries";
import { Crest } from "@/features/agents/Crest";
import { Alerts } from "@/features/alerts/Alerts";
import { NeedsYou } from "@/features/alerts/NeedsYou";
import { Tally } from "@/features/chain/Tally";
import { StopAll } from "@/features/stop/StopAll";
import { useConnection } from "@/live/feed";
import { Boundary } from "@/ui/Boundary";
import { Button, IconButton } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";
import { Pending, Placeholder } from "@/ui/Placeholder";
import { useMedia } from "@/ui/useMedia";
import { pages } from "./pages";
import { SettingsMenu } from "./SettingsMenu";
import css from "./shell.module.css";
import { Sidebar } from "./Sidebar";
import { Troubles } from "./Troubles";
import { useWords } from "./words";

/** What surrounds every page: the top bar with Stop, the state of the connection, the threads. */
export function Shell() {
  const words = useWords();
  const { state, epoch } = useConnection();
  const wide = useMedia("(width >= 1180px)");
  const [drawerOpen, setDrawerOpen] = useState(false);
  const closeDrawer = () => setDrawerOpen(false);
  const ready = epoch > 0;
  return (
    <div className={css.shell}>
      <header className={css.bar}>
        <a href="#main" className={css.skip}>
          {words.skip}
        </a>
        {ready && !wide && (
          <IconButton icon={Menu} label={words.threads} onClick={() => setDrawerOpen(true)} />
        )}
        <Link href="/" className={css.brand} aria-label="shogun">
          <Crest account="shogun" seal />
          <b>shogun</b>
          <span>{ready ? <WorkspaceName key={epoch} /> : words.motto}</span>
        </Link>
        <div className={css.summary} key={epoch}>
          {ready && <NeedsYou />}
          {ready && <Alerts />}
          {state === "live" && <Tally />}
        </div>
        <SettingsMenu />
        <StopAll />
      </header>
      {(state === "lost" || state === "signedOut") && (
        <p role="alert" className={css.outage}>
          {state === "lost" ? <Unplug /> : <KeyRound />}
          {words[state]}
        </p>
      )}
      {state === "live" && <Troubles />}
      <div className={css.body} key={epoch} data-connection={state}>
        {ready && wide && <Sidebar />}
        {drawerOpen && !wide && (
          <Dialog shape="drawer" title={words.motto} onClose={closeDrawer}>
            <Sidebar onNavigate={closeDrawer} />
          </Dialog>
        )}
        <main id="main" tabIndex={-1}>
          {ready && <CurrentPage />}
        </main>
      </div>
    </div>
  );
}

function WorkspaceName() {
  return useQuery(configQuery).data?.workspaceName;
}

function CurrentPage() {
  const words = useWords();
  const [path] = useLocation();
  const broken = (
    <Placeholder>
      {words.broken}
      <Button onClick={() => location.reload()}>{words.reload}</Button>
    </Placeholder>
  );
  return (
    <Boundary key={path} fallback={broken}>
      <Suspense fallback={<Pending />}>
        <Switch>
          {pages.map((page) => (
            <Route key={page.path} path={page.path}>
              <page.component />
            </Route>
          ))}
          <Route>
            <Placeholder>{words.noPage}</Placeholder>
          </Route>
        </Switch>
      </Suspense>
    </Boundary>
  );
}
