// What an arrow at a community card, or to a site with a token, gives. This works from the kernel's sentence.

import { translations } from "../i18n";

// prettier-ignore
const CLAUSES: [english: RegExp, ru: string, zh: string][] = [
  [/^port messages to it$/, "право слать ей сообщения через порты", "向它发送端口消息"],
  [/^its port messages$/, "её сообщения через порты", "它的端口消息"],
  [/^its content, whenever that changes$/, "её содержимое при каждом изменении", "它每次变化后的内容"],
  [/^by its permissions, (.+)$/, "по своим разрешениям — $1", "按其权限使用 $1"],
  [/^the status of (\S+)$/, "состояние $1", "$1 的状态"],
  [/^no use of (\S+) until it has a permission for that$/, "ничего от $1, пока нет разрешения", "在获得权限之前无法使用 $1"],
  [/^the ports that (\S+) listens on$/, "порты, которые слушает $1", "$1 监听的端口"],
  [/^the tool (\S+)$/, "инструмент $1", "工具 $1"],
  [/^the tools (.+)$/, "инструменты $1", "工具 $1"],
  [/^its (\d+) tools$/, "все инструменты ($1)", "它的 $1 个工具"],
  [/^its tools, of which it has none now$/, "инструменты, которых сейчас нет", "它的工具（目前没有）"],
  [/^requests to (\S+) with its token/, "запросы к $1 с его токеном", "带令牌发往 $1 的请求"],
];
/** What may follow that last clause. */
// prettier-ignore
const LIMITS: typeof CLAUSES = [
  [/, read-only/, ", только чтение", "，只读"],
  [/, only under /, ", только внутри ", "，仅限路径 "],
  [/, only /, ", только ", "，仅限 "],
  [/ or /g, " или ", " 或 "],
  [/ nothing/g, " — ничего", " 无"],
];
const words = translations({
  ru: { column: 1 as 1 | 2, gets: (name: string) => `; ${name} получает: ` },
  zh: { column: 2, gets: (name) => `；${name} 获得：` },
});

/** Without the arrow's terms. It is nothing unless every clause is known. */
export function messages(sentence: string): string | undefined {
  const t = words();
  if (!t) return undefined;
  const parts = sentence.replace(/, (asking before each call|until \d).*$/, "").split(/; (\S+) gets /);
  const said = parts.map((part, at) => {
    const clause = CLAUSES.find(([english]) => english.test(part));
    return at % 2 ? t.gets(part) : clause && part.replace(clause[0], clause[t.column]);
  });
  if (said.includes(undefined)) return undefined;
  const limits = sentence.startsWith("requests to ") ? LIMITS : [];
  return limits.reduce((text, limit) => text.replace(limit[0], limit[t.column]), said.join(""));
}
