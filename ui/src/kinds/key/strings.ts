import { strings } from "../../i18n";

export const t = strings({
  en: {
    label: "SSH key",
    about: "One key of your ssh-agent. Connected cards sign with it, and never see it.",
    file: "Public key file",
    fileHint: "The key must be loaded in your running ssh-agent.",
    logged: "The private key stays in your ssh-agent. Each signature is in the log.",
  },
  ru: {
    label: "SSH-ключ",
    about: "Один ключ из вашего ssh-agent. Соединённые карточки подписывают им, но не видят его.",
    file: "Файл открытого ключа",
    fileHint: "Ключ должен быть загружен в ваш работающий ssh-agent.",
    logged: "Закрытый ключ остаётся в вашем ssh-agent. Каждая подпись попадает в журнал.",
  },
  zh: {
    label: "SSH 密钥",
    about: "你的 ssh-agent 中的一个密钥。已连接的卡片可用它签名，但看不到它。",
    file: "公钥文件",
    fileHint: "该密钥必须已加载到正在运行的 ssh-agent 中。",
    logged: "私钥始终留在你的 ssh-agent 中。每次签名都会记入日志。",
  },
});
