// @ts-check
import { connect, element } from "./sdk/card.js";

const card = await connect();
let lines = await card.load("lines", /** @type {string[]} */ ([]));

const list = element("main", { className: "scroll stack" });
const field = element("input", { className: "grow", placeholder: "Type a line" });
const form = element(
  "form",
  { className: "bar row" },
  field,
  element("button", { className: "primary" }, "Add"),
);
document.body.append(list, form);

function draw() {
  list.replaceChildren(...lines.map((line) => element("p", {}, line)));
  card.show({ badge: { count: lines.length }, overview: { primary: lines[0]?.slice(0, 160) } });
}

/** @param {string} text */
async function add(text) {
  lines = [text.slice(0, 500), ...lines].slice(0, Number(card.context.settings.values.keep));
  draw();
  await card.save("lines", lines);
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const text = field.value;
  field.value = "";
  await add(text);
  await card.emit("typed", text);
});

// The manifest declares this tool and this port.
card.tool("add", async (/** @type {{ text: string }} */ { text }) => {
  await add(text);
  return `Lines in the list: ${lines.length}`;
});
card.input("line", add);

draw();
console.log("started with", lines.length, "lines");
