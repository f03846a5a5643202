// The progress of a dialog's commands. Closing the dialog ends them.

import { ExternalLink } from "lucide-react";
import { useEffect, useMemo, useRef, useState } from "react";

import { Button, CopyButton, Notice, Visible } from "../controls";
import { strings } from "../i18n";
import type { Watch } from "./kernel";

const t = strings({
  en: {
    progress: "Progress",
    logIn: (host: string) => `The server wants you to log in at ${host}. This goes on once you have.`,
    open: "Open the login page",
  },
  ru: {
    progress: "Ход работы",
    logIn: (host) => `Сервер просит войти на ${host}. После входа работа продолжится.`,
    open: "Открыть страницу входа",
  },
  zh: {
    progress: "进度",
    logIn: (host) => `服务器要求你在 ${host} 登录。登录后将自动继续。`,
    open: "打开登录页面",
  },
});

const LINES = 6;

interface News {
  lines: string[];
  login?: string;
}

export function useTask(): { watch: Watch; news: News } {
  const [news, setNews] = useState<News>({ lines: [] });
  const running = useRef(new Set<() => void>());
  useEffect(() => {
    const cancels = running.current;
    return () => cancels.forEach((cancel) => cancel());
  }, []);
  const watch = useMemo<Watch>(
    () => ({
      started(cancel) {
        running.current.add(cancel);
        return () => {
          running.current.delete(cancel);
          setNews({ lines: [] });
        };
      },
      line: (line) => setNews((old) => ({ ...old, lines: [...old.lines, line].slice(-LINES) })),
      login: (login) => setNews((old) => ({ ...old, login })),
    }),
    [],
  );
  return { watch, news };
}

const show = (element: HTMLElement | null) => element?.scrollIntoView({ block: "center" });

export function Progress({ news: { lines, login } }: { news: News }) {
  const link = login && /^https?:/.test(login) ? new URL(login) : undefined;
  return (
    <>
      {lines.length > 0 && (
        <div ref={show} role="log" aria-label={t.progress}>
          <pre className="code-block muted">
            <Visible text={lines.join("\n")} />
          </pre>
        </div>
      )}
      {link && (
        <div ref={show} className="stack tight">
          <Notice tone="accent">{t.logIn(link.host)}</Notice>
          <div className="row">
            <Button icon={ExternalLink} onClick={() => open(link.href, "_blank", "noopener,noreferrer")}>
              {t.open}
            </Button>
            <CopyButton text={link.href} />
          </div>
        </div>
      )}
    </>
  );
}
