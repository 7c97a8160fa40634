import { Settings2 } from "lucide-react";
import { NotifyToggle } from "@/features/alerts/NotifyToggle";
import { useSettings } from "@/settings/settings";
import { IconButton } from "@/ui/Button";
import { Menu, MenuChoice } from "@/ui/Menu";
import { useWords } from "./words";

export function SettingsMenu() {
  const words = useWords();
  const settings = useSettings();
  return (
    <Menu trigger={<IconButton icon={Settings2} label={words.settings} />}>
      <MenuChoice
        label={words.theme}
        value={settings.theme}
        options={words.themes}
        onChange={(theme) => useSettings.setState({ theme })}
      />
      <MenuChoice
        label={words.language}
        value={settings.language}
        options={{ en: "English", ja: "日本語" }}
        onChange={(language) => useSettings.setState({ language })}
      />
      <NotifyToggle />
    </Menu>
  );
}
