import { useState } from "react";
import { useSettings } from "@/settings/settings";
import { MenuToggle } from "@/ui/Menu";
import { askToNotify, permission } from "./permission";
import { useWords } from "./words";

export function NotifyToggle() {
  const words = useWords();
  const wanted = useSettings((settings) => settings.notify);
  const [allowed, setAllowed] = useState(permission);
  return (
    <MenuToggle
      label={allowed === "denied" ? words.blocked : words.notify}
      disabled={allowed === "denied"}
      checked={wanted && allowed === "granted"}
      onChange={(notify) => {
        useSettings.setState({ notify });
        void askToNotify().then(() => setAllowed(permission()));
      }}
    />
  );
}
