import { connect, element } from "./sdk/card.js";
import { WORDS } from "./words.js";

/** @typedef {{ at: number, by: string, text: string }} Entry */

/** The oldest go beyond this many, which keeps the list within one stored value. */
const KEPT = 500;
const DRAWN = 100;

const card = await connect();
const words = () => card.pick(WORDS);
const setting = (/** @type {string} */ key) => card.context.settings.values[key];
/** Newest first. */
let entries = await card.load("entries", /** @type {Entry[]} */ ([]));

const two = (/** @type {number} */ number) => String(number).padStart(2, "0");

/** The local date, as 2030-01-31. @param {number} at */
function dayOf(at, daysBack = 0) {
  const date = new Date(at);
  date.setDate(date.getDate() - daysBack);
  return `${date.getFullYear()}-${two(date.getMonth() + 1)}-${two(date.getDate())}`;
}

/** @param {Entry[]} some @returns {[string, Entry[]][]} */
function byDay(some) {
  const days = new Set(some.map(({ at }) => dayOf(at)));
  return [...days].map((day) => [day, some.filter(({ at }) => dayOf(at) === day)]);
}

function digest(days = Number(setting("days"))) {
  const first = dayOf(Date.now(), days - 1);
  const parts = byDay(entries.filter(({ at }) => dayOf(at) >= first).reverse()).map(
    ([day, some]) => `## ${day}\n\n${some.map(({ by, text }) => `- ${text} (${by})`).join("\n")}`,
  );
  return parts.join("\n\n") || words().nothing;
}

/** @param {Entry[]} next */
function keep(next) {
  entries = next.slice(0, KEPT);
  draw();
  return card.save("entries", entries);
}

/** @param {string} by @param {string} typed */
async function add(by, typed) {
  const text = typed
    .trim()
    .replace(/\s*\n\s*/g, " ")
    .slice(0, 500);
  if (text) await keep([{ at: Date.now(), by, text }, ...entries]);
}

async function copy() {
  if (!(await card.need("clipboard.write"))) return;
  await card.call("clipboard.writeText", { text: digest() });
}

async function send() {
  const isForBuiltIn = card.context.peers.some(
    ({ kind, direction }) => kind === "note" && direction !== "upstream",
  );
  if (isForBuiltIn && !(await card.need("cards.connected"))) return;
  const taken = await card.emit("digest", digest());
  await card.call("ui.toast", { message: taken > 0 ? words().sent : words().noArrow });
}

async function clear() {
  const { clear: title, clearMeans: message } = words();
  if ((await card.call("ui.confirm", { title, message, tone: "danger" })).confirmed) await keep([]);
}

const list = element("main", { className: "scroll", tabIndex: 0 });
const field = element("input", { className: "grow", maxLength: 500 });
const button = element("button", { className: "primary" });
const form = element("form", { className: "bar row" }, field, button);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  void add(String(setting("author")), field.value);
  field.value = "";
});
document.body.append(list, form);

/** @param {Entry} entry */
function row(entry) {
  const date = new Date(entry.at);
  const remove = element("button", { className: "quiet" }, "×");
  remove.setAttribute("aria-label", `${words().remove}: ${entry.text}`);
  remove.addEventListener("click", () => keep(entries.filter((other) => other !== entry)));
  return element(
    "li",
    {},
    element("time", { className: "muted" }, `${two(date.getHours())}:${two(date.getMinutes())}`),
    element(
      "p",
      { className: "grow" },
      element("span", {}, entry.text),
      " ",
      element("span", { className: "tag" }, entry.by),
    ),
    remove,
  );
}

function draw() {
  const t = words();
  const names = { [dayOf(Date.now())]: t.today, [dayOf(Date.now(), 1)]: t.yesterday };
  const days = byDay(entries.slice(0, DRAWN)).map(([day, some]) =>
    element(
      "section",
      {},
      element("h2", { className: "muted" }, names[day] ?? day),
      element("ul", {}, ...some.map(row)),
    ),
  );
  list.replaceChildren(...(days.length > 0 ? days : [element("p", { className: "empty" }, t.empty)]));
  field.placeholder = t.prompt;
  field.setAttribute("aria-label", t.prompt);
  form.setAttribute("aria-label", t.add);
  button.textContent = t.add;

  const today = entries.filter(({ at }) => dayOf(at) === dayOf(Date.now())).length;
  card.show({
    status: { text: today > 0 ? t.count(today) : null },
    overview: {
      icon: "book-open",
      primary: t.count(today),
      secondary: entries[0]?.text.slice(0, 160) ?? null,
    },
    menu: [
      { id: "copy", label: t.copy, icon: "document-text", run: copy },
      { id: "send", label: t.send, icon: "paper-airplane", run: send },
      {
        id: "clear",
        label: t.clear,
        icon: "trash",
        tone: "danger",
        disabled: entries.length === 0,
        run: clear,
      },
    ],
  });
}

card.tool("add", async (/** @type {{ text: string }} */ { text }, { agent }) => {
  await add(agent.name, text);
  return "Noted.";
});
card.tool("digest", (/** @type {{ days?: number }} */ { days }) => digest(days));
card.input("entry", (/** @type {string} */ text, { from }) =>
  add(card.context.peers.find(({ cardId }) => cardId === from)?.name ?? "?", text),
);
card.answer("digest", () => digest());
card.watch(draw);
draw();
