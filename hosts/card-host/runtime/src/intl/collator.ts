// An order for text that suits Latin and Cyrillic: by letter, then by accent, then by case. Han goes by code point.

const order = <T>(a: T, b: T) => Number(a > b) - Number(a < b);

/** "й" is a letter of its own, and not an accented "и". */
const apart = (text: string) => text.normalize("NFD").replaceAll("и\u0306", "й").replaceAll("И\u0306", "Й");

export class Collator {
  readonly #options: Intl.CollatorOptions;

  constructor(_locales?: unknown, options: Intl.CollatorOptions = {}) {
    this.#options = { usage: "sort", sensitivity: "variant", numeric: false, ...options };
  }

  #letters(text: string) {
    const letters = text.replace(/\p{M}/gu, "").toLowerCase();
    return this.#options.numeric ? letters.replace(/\d+/g, (digits) => digits.padStart(24, "0")) : letters;
  }

  readonly compare = (first: string, second: string) => {
    const [a, b, { sensitivity }] = [apart(String(first)), apart(String(second)), this.#options];
    const cases = (text: string) =>
      text.replace(/\p{M}/gu, "").replace(/./gsu, (it) => (it === it.toLowerCase() ? "0" : "1"));
    return (
      order(this.#letters(a), this.#letters(b)) ||
      (sensitivity === "accent" || sensitivity === "variant" ? order(a.toLowerCase(), b.toLowerCase()) : 0) ||
      (sensitivity === "case" || sensitivity === "variant" ? order(cases(a), cases(b)) : 0)
    );
  };

  resolvedOptions() {
    return { locale: navigator.language, ...this.#options };
  }
}
