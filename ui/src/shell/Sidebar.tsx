import {
  Inbox,
  Languages,
  type LucideIcon,
  Monitor,
  Moon,
  PanelLeft,
  ScrollText,
  Search,
  Store,
  Sun,
} from "lucide-react";
import { memo, type ReactNode } from "react";

import { reveal } from "../canvas/camera";
import { openCatalog } from "../catalog/open";
import { t as catalog } from "../catalog/strings";
import { useIsLive } from "../client/live";
import type { CardView } from "../client/wire";
import { IconButton, Keys, openMenu } from "../controls";
import { StatusDot } from "../frame/status";
import { useWaiting } from "../inbox";
import { KindIcon } from "../kinds/KindIcon";
import { LANGUAGES, type Language, usePreferences } from "../preferences";
import { openPalette, useCommands } from "./commands";
import logo from "./logo.svg";
import { t } from "./strings";
import { openAudit, openInbox, useCards, useView } from "./view";
import { Workspaces } from "./Workspaces";

const THEME_ICONS = { system: Monitor, light: Sun, dark: Moon };

const toggleSidebar = () => usePreferences.setState(({ sidebar }) => ({ sidebar: !sidebar }));
const toggleInbox = () => openInbox(!useView.getState().inbox);
const toggleAudit = () => openAudit(useView.getState().audit ? null : {});

const themes = () =>
  (["system", "light", "dark"] as const).map((theme) => ({
    title: t.themes[theme],
    icon: THEME_ICONS[theme],
    checked: usePreferences.getState().theme === theme,
    run: () => usePreferences.setState({ theme }),
  }));

const languages = () =>
  Object.entries(LANGUAGES).map(([language, title]) => ({
    title,
    checked: usePreferences.getState().language === language,
    run: () => usePreferences.setState({ language: language as Language }),
  }));

export function Sidebar() {
  const { sidebar: isWide, theme } = usePreferences();
  const isInboxOpen = useView((view) => view.inbox);
  const isAuditOpen = useView((view) => view.audit !== null);
  const waiting = useWaiting();
  const isLive = useIsLive();
  useCommands(
    () => [
      { title: t.search, keys: "mod+k", hidden: true, run: () => openPalette() },
      { title: t.inbox, group: t.app, icon: Inbox, keys: "i", run: toggleInbox },
      { title: t.audit, group: t.app, icon: ScrollText, keys: "l", run: toggleAudit },
      { title: catalog.catalog, group: t.app, icon: Store, run: () => openCatalog() },
      { title: t.toggleSidebar, group: t.app, icon: PanelLeft, keys: "mod+b", run: toggleSidebar },
      ...themes().map((item) => ({ ...item, group: t.app, hint: t.theme })),
      ...languages().map((item) => ({ ...item, group: t.app, icon: Languages, hint: t.language })),
    ],
    [],
    7,
  );
  return (
    <nav className={`sidebar ${isWide ? "" : "narrow"}`} aria-label={t.sidebar}>
      <div className="sidebar-head row">
        <img className="when-wide" src={logo} alt="" width={20} height={20} />
        <h1 className={isWide ? "grow" : "for-readers"}>Quiver</h1>
        <IconButton icon={PanelLeft} label={t.toggleSidebar} keys="mod+b" onClick={toggleSidebar} />
      </div>
      <Link icon={Search} title={t.search} onClick={() => openPalette()}>
        <Keys keys="mod+k" />
      </Link>
      <Link icon={Inbox} title={t.inbox} isOn={isInboxOpen} onClick={toggleInbox}>
        {waiting > 0 && <span className="sidebar-count">{waiting}</span>}
      </Link>
      <Link icon={ScrollText} title={t.audit} isOn={isAuditOpen} onClick={toggleAudit} />
      <Link icon={Store} title={catalog.catalog} onClick={() => openCatalog()} />
      <div className="sidebar-lists">
        <Workspaces />
        {isWide && <Cards />}
      </div>
      <div className="sidebar-foot row">
        <span className={`dot when-wide tone-${isLive ? "good" : "warn"}`} />
        <span className="grow muted small truncate when-wide">{isLive ? t.connected : t.notConnected}</span>
        <IconButton
          icon={Languages}
          label={t.language}
          onClick={(event) => openMenu(event.currentTarget, t.language, languages())}
        />
        <IconButton
          icon={THEME_ICONS[theme]}
          label={t.theme}
          onClick={(event) => openMenu(event.currentTarget, t.theme, themes())}
        />
      </div>
    </nav>
  );
}

interface LinkProps {
  icon: LucideIcon;
  title: string;
  isOn?: boolean;
  onClick: () => void;
  children?: ReactNode;
}

function Link({ icon: Icon, title, isOn, onClick, children }: LinkProps) {
  const isWide = usePreferences((preferences) => preferences.sidebar);
  return (
    <button
      className="sidebar-row"
      aria-pressed={isOn}
      data-tip={isWide ? undefined : title}
      onClick={onClick}
    >
      <Icon />
      <span className={isWide ? "grow truncate" : "for-readers"}>{title}</span>
      {children}
    </button>
  );
}

function Cards() {
  const cards = useCards();
  if (cards.length === 0) return null;
  return (
    <>
      <h2 className="sidebar-heading row">{t.cards}</h2>
      {cards.map((card) => (
        <CardRow key={card.id} card={card} />
      ))}
    </>
  );
}

const CardRow = memo(function CardRow({ card }: { card: CardView }) {
  const isSelected = useView((view) => view.selected.includes(card.id));
  return (
    <button className="sidebar-row" aria-current={isSelected} onClick={() => reveal(card)}>
      <KindIcon kind={card.kind} />
      <span className="grow truncate">{card.name}</span>
      <StatusDot card={card} />
    </button>
  );
});
