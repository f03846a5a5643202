// What an arrow gives, in the user's language. English has the kernel's own sentence, as has what is not known here.

import type { ArrowView, Reached } from "../client/wire";
import { clock, count, translations } from "../i18n";
import { hostInWords } from "../kinds/site/hosts";
import type { End } from "../shell/view";
import { messages } from "./messages";

/** Up to this many of a card's tools are named. */
const NAMED = 4;
/** A plain gift, one way. What an arrow gives in return, or by a permission, is only in the kernel's sentence. */
const PLAIN =
  /^(the (folder|tools?|ports) |connections to (?!the socket )|its \d+ tools|all of its tools|only these tools)[^;]*$/;

const words = translations({
  ru: {
    comma: ", ",
    list: (items: string[]) => items.join(", "),
    folder: (path: string, access: string) => `папка ${path} (${access})`,
    access: { read: "только чтение", write: "чтение и запись", git: "чтение и запись, включая папки .git" },
    hosts: (hosts: string) => `соединения с ${hosts}`,
    ports: (card: string) => `порты, которые слушает ${card}`,
    named: (tools: string, n: number) => `${n === 1 ? "инструмент" : "инструменты"} ${tools}`,
    counted: (n: number) => count(n, "инструмент", "инструмента", "инструментов"),
    all: "все инструменты карточки",
    reading: "инструменты, которые только читают",
    readOnly: "только для чтения",
    asking: "с вопросом перед каждым вызовом",
    except: (tools: string) => `кроме ${tools}`,
    until: (time: string) => `до ${time}`,
    shared: (folder: string) => `всё, что проходит через общую папку ${folder}`,
  },
  zh: {
    comma: "，",
    list: (items) => items.join("、"),
    folder: (path, access) => `文件夹 ${path}（${access}）`,
    access: { read: "只读", write: "读写", git: "读写，包括 .git 文件夹" },
    hosts: (hosts) => `到 ${hosts} 的连接`,
    ports: (card) => `${card} 监听的端口`,
    named: (tools) => `工具 ${tools}`,
    counted: (n) => `它的 ${n} 个工具`,
    all: "它的全部工具",
    reading: "它的只读工具",
    readOnly: "仅限只读",
    asking: "每次调用前询问",
    except: (tools) => `${tools} 除外`,
    until: (time) => `有效期至 ${time}`,
    shared: (folder) => `经由共用文件夹 ${folder} 传递的一切`,
  },
});

type Giver = End & { tools?: string[] };
type Words = NonNullable<ReturnType<typeof words>>;

function gift(
  { gift, terms, to }: ArrowView,
  { path, hosts, tools = [] }: Giver,
  t: Words,
): string | undefined {
  if (gift === "folder" && path)
    return t.folder(path, t.access[terms.read_only ? "read" : terms.git_write ? "git" : "write"]);
  if (gift === "site") return t.hosts(t.list(hosts.map(hostInWords)));
  if (gift === "ports") return t.ports(to);
  if (gift !== "tools") return undefined;
  if (terms.tools) {
    const named = t.named(t.list(terms.tools), terms.tools.length);
    return terms.read_only ? named + t.comma + t.readOnly : named;
  }
  if (terms.read_only) return t.reading;
  if (tools.length === 0) return t.all;
  return tools.length > NAMED ? t.counted(tools.length) : t.named(t.list(tools), tools.length);
}

export function gives(arrow: ArrowView, cards: Giver[]): string {
  const { ask, excused, until } = arrow.terms;
  const [t, giver, free] = [words(), cards.find(({ name }) => name === arrow.to), Object.keys(excused)];
  const what = t && giver && (PLAIN.test(arrow.gives) ? gift(arrow, giver, t) : messages(arrow.gives));
  if (!t || !what) return until ? arrow.gives.replace(until, clock(until)) : arrow.gives;
  const limits = [
    ask && t.asking,
    ask && free.length > 0 && t.except(t.list(free)),
    until && t.until(clock(until)),
  ];
  return [what, ...limits].filter(Boolean).join(t.comma);
}

/** What the last step of a way gives. */
export function lastStepGives(reached: Reached, arrows: ArrowView[], cards: Giver[]): string {
  const holder = reached.path.at(-2) ?? "";
  if (reached.shared_folder) return words()?.shared(holder) ?? reached.gives;
  const arrow = arrows.find(
    ({ from, to, gives }) => from === holder && to === reached.card && gives === reached.gives,
  );
  return arrow ? gives(arrow, cards) : reached.gives;
}
