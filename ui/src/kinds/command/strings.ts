import { strings } from "../../i18n";

export const t = strings({
  en: {
    label: "Commands",
    about: "Exact commands that agents can run outside any sandbox.",
    unconfined: "These run unconfined, with all your rights, and obey the files that they read.",
    commandsHint: "One a line, as NAME=COMMAND. An agent picks a name, and adds nothing.",
    folder: "Folder to run in",
    watched: "Ask again when these change",
    watchedHint: "One file a line. A relative path starts in that folder.",
  },
  ru: {
    label: "Команды",
    about: "Точные команды, которые агенты могут запускать вне песочницы.",
    unconfined:
      "Они выполняются без изоляции, со всеми вашими правами, и подчиняются файлам, которые читают.",
    commandsHint: "По одной в строке: ИМЯ=КОМАНДА. Агент выбирает имя и ничего не добавляет.",
    folder: "Папка для запуска",
    watched: "Спросить снова, если изменятся",
    watchedHint: "По одному файлу в строке. Относительный путь отсчитывается от этой папки.",
  },
  zh: {
    label: "命令",
    about: "智能体可以在沙箱之外运行的固定命令。",
    unconfined: "这些命令在未隔离的情况下以你的全部权限运行，并听从它们读取的文件。",
    commandsHint: "每行一条，格式为 名称=命令。智能体只能选择名称，不能添加任何内容。",
    folder: "运行所在的文件夹",
    watched: "这些文件变化时再次询问",
    watchedHint: "每行一个文件。相对路径从该文件夹算起。",
  },
});
