import { strings } from "../i18n";
import { BUDGET } from "./messages";

export const t = strings({
  en: {
    suspended: (name: string, reason: string) =>
      `${name} is no longer drawn: ${reason}. It is still running, and nothing of it is lost.`,
    drawAgain: "Draw it again",
    restarted: "It was started again:",
    dismiss: "Dismiss",
    reasons: {
      nodes: `it has more than ${BUDGET.nodes} elements and texts`,
      depth: `its elements are nested more than ${BUDGET.depth} deep`,
      size: "its text, styles or images are too large",
      rate: "it changes too much too fast",
      canvas: "its canvases are too large",
      css: "it has too many boxes with a fixed position or an effect",
      stall: "it held up the drawing of the canvas",
      malformed: "it sent something that cannot be drawn",
    },
  },
  ru: {
    suspended: (name, reason) =>
      `${name} больше не отображается: ${reason}. Карточка продолжает работать, её данные целы.`,
    drawAgain: "Показать снова",
    restarted: "Карточка была перезапущена:",
    dismiss: "Скрыть",
    reasons: {
      nodes: `в ней больше ${BUDGET.nodes} элементов и текстов`,
      depth: `вложенность её элементов больше ${BUDGET.depth}`,
      size: "её текст, стили или изображения слишком велики",
      rate: "она меняется слишком сильно и часто",
      canvas: "её области рисования слишком велики",
      css: "в ней слишком много блоков с фиксированным положением или эффектами",
      stall: "она задерживала отрисовку холста",
      malformed: "она прислала то, что нельзя отобразить",
    },
  },
  zh: {
    suspended: (name, reason) => `${name} 已暂停显示：${reason}。它仍在运行，数据没有丢失。`,
    drawAgain: "重新显示",
    restarted: "卡片已重新启动：",
    dismiss: "关闭",
    reasons: {
      nodes: `元素和文本超过 ${BUDGET.nodes} 个`,
      depth: `元素嵌套超过 ${BUDGET.depth} 层`,
      size: "文本、样式或图片过大",
      rate: "变化过多过快",
      canvas: "绘图区域过大",
      css: "固定定位或带特效的框过多",
      stall: "它拖慢了画布的绘制",
      malformed: "它发来了无法绘制的内容",
    },
  },
});
