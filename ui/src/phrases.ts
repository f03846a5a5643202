// The commonest of the kernel's sentences that come with no data of their own, in Russian and Chinese.
// A sentence that is not here, or is worded otherwise, is shown as it came.

import { translations } from "./i18n";

/** Each pattern is a whole line. `$1` is its first group. */
// prettier-ignore
const PHRASES: [english: RegExp, ru: string, zh: string][] = [
  // Why an arrow is refused.
  [/^an arrow between (\S+) \(\S+\) and (\S+) \(\S+\) would give nothing: .*$/,
    "Стрелка между $1 и $2 ничего не даст: инструменты получают агенты, а папки и сайты — карточки с программой.",
    "$1 和 $2 之间的箭头不会赋予任何东西：工具给智能体，文件夹和站点给运行程序的卡片。"],
  [/^(\S+) runs outside Quiver, so an arrow to (\S+) could not be enforced; connect \2 to a terminal card, and that to \1$/,
    "$1 работает вне Quiver, поэтому стрелку к $2 нельзя обеспечить. Соедините $2 с терминалом, а его — с $1.",
    "$1 在 Quiver 之外运行，指向 $2 的箭头无法强制执行。请把 $2 连接到终端卡片，再把终端连接到 $1。"],
  [/^the arrow would give none of (\S+)'s tools; narrow it less$/,
    "Стрелка не даст ни одного инструмента $1. Ослабьте ограничения.",
    "这样箭头不会赋予 $1 的任何工具。请放宽限制。"],
  [/^the arrow would expire at once; .*$/,
    "Срок стрелки истечёт сразу. Выберите срок побольше.",
    "箭头会立即过期。请选择更长的有效期。"],
  // What an agent asks for.
  [/^(\S+) wants an arrow from (\S+) to (\S+)$/, "$1 просит стрелку от $2 к $3.", "$1 请求一条从 $2 到 $3 的箭头。"],
  [/^(\S+) wants a new (\S+) card, (\S+)$/, "$1 просит новую карточку $3 ($2).", "$1 请求新建卡片 $3（$2）。"],
  // What a card reaches.
  [/^(\S+) can read a private folder \((.+)\) and send to a site \((.+)\)$/,
    "$1 может читать личную папку ($2) и отправлять данные на сайт ($3).",
    "$1 可以读取私有文件夹（$2），并向站点（$3）发送数据。"],
  [/^what (\S+) reads in a private folder \((.+)\) can go to a model host \((.+)\)$/,
    "То, что $1 читает в личной папке ($2), может уйти на хост модели ($3).",
    "$1 在私有文件夹（$2）中读到的内容可能发往模型主机（$3）。"],
  [/^system folders \(read-only\)$/, "системные папки (только чтение)", "系统文件夹（只读）"],
  [/^a private home and temporary folder$/, "личные домашняя и временная папки", "私有的主目录和临时文件夹"],
  [/^(\/.*) \(read-only\)$/, "$1 (только чтение)", "$1（只读）"],
  // Why a community card was ended.
  [/^its script ran for (\d+) seconds without a pause$/, "её скрипт работал $1 с без перерыва", "它的脚本连续运行了 $1 秒"],
  [/^its script went over its memory limit of (.+)$/, "её скрипт превысил предел памяти ($1)", "它的脚本超出了内存上限（$1）"],
  [/^it sent more than (\d+) messages or (.+) without a pause$/,
    "она отправила больше $1 сообщений или $2 без перерыва",
    "它连续发送了超过 $1 条消息或 $2"],
  // Folders.
  [/^(\/.*) holds your whole home folder, with your keys, logins and shell start-up files; a project's folder is safer$/,
    "В $1 вся ваша домашняя папка: ключи, входы и файлы запуска оболочки. Папка проекта безопаснее.",
    "$1 包含你的整个主目录，其中有密钥、登录信息和 shell 启动文件。项目文件夹更安全。"],
  [/^(\/.*) holds keys or logins \((.+)\), and a card that has it can copy them$/,
    "В $1 есть ключи или данные входа ($2), и карточка с доступом сможет их скопировать.",
    "$1 中有密钥或登录信息（$2），获得它的卡片可以复制这些内容。"],
  // An agent's clone.
  [/^not merged: (\S+), at (\w+)$/, "не слито: $1, на $2", "尚未合并：$1，位于 $2"],
  [/^not committed: (.+)$/, "без коммита: $1", "尚未提交：$1"],
  [/^(\S+) has not committed (\d+) files?; (`.+`) takes that too$/,
    "У $1 есть файлы без коммита ($2). Чтобы слить и их, выполните $3.",
    "$1 还有 $2 个文件尚未提交。运行 $3 可一并合并。"],
  [/^kept its work as the branch (\S+) in (.+)$/, "Работа сохранена как ветка $1 в $2.", "其工作已保留为 $2 中的分支 $1。"],
  [/^it would overwrite your uncommitted (.+); commit, stash or move that first$/,
    "Слияние затрёт ваши изменения без коммита: $1. Сначала сделайте коммит, stash или перенесите их.",
    "合并会覆盖你尚未提交的 $1。请先提交、暂存或移走。"],
  [/^it changes your git hooks, which your own git will run, unconfined$/,
    "Это меняет ваши хуки git, а ваш git запустит их без изоляции.",
    "这会更改你的 git 钩子，而你自己的 git 会在不受隔离的情况下运行它们。"],
  [/^the commands of (\S+) run unconfined, with all your rights, and obey the files that they read$/,
    "Команды карточки $1 выполняются без изоляции, со всеми вашими правами, и подчиняются файлам, которые читают.",
    "$1 的命令在未隔离的情况下以你的全部权限运行，并听从它们读取的文件。"],
  [/^(.+) looks like a container daemon's socket, which is the whole machine: .+$/,
    "$1 похож на сокет демона контейнеров, а это вся машина: карточка с ним может запустить что угодно вне песочницы, часто от root. Карточка с точными командами безопаснее.",
    "$1 看起来是容器守护进程的套接字，相当于整台机器：拥有它的卡片可以在沙箱之外运行任何程序，而且往往以 root 身份运行。使用列出固定命令的命令卡片更安全。"],
  [/^the connection to Quiver was lost$/, "Связь с Quiver потеряна.", "与 Quiver 的连接已断开。"],
];
/** No phrase is longer, and a pattern is not let loose on more. */
const LONGEST = 1000;

const column = translations<1 | 2>({ ru: 1, zh: 2 });

export function translated(line: string): string {
  const at = column();
  const phrase = at && line.length <= LONGEST && PHRASES.find(([english]) => english.test(line));
  return phrase ? line.replace(phrase[0], phrase[at]) : line;
}
