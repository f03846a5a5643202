import { connect, element } from "./sdk/card.js";

/** @import { ToolCall } from "./sdk/api.js" */
/** @typedef {{ agent: ToolCall["agent"], text: string, options: string[], answer?: string }} Question */

const MOST_OPEN = 20;
const MOST_DECIDED = 100;

const card = await connect();
/** Oldest first. */
let questions = await card.load("questions", /** @type {Question[]} */ ([]));
/** The calls that wait for an answer. @type {Map<Question, () => void>} */
const waiting = new Map();
/** An open question keeps its form, so that what is typed there outlasts the next question. @type {Map<Question, Element>} */
const forms = new Map();

const open = () => questions.filter(({ answer }) => answer === undefined);
const decided = () => questions.filter(({ answer }) => answer !== undefined);

/** @param {Question[]} next */
function keep(next) {
  questions = next;
  draw();
  return card.save("questions", questions);
}

/** @param {Question} question @param {string} answer */
async function decide(question, answer) {
  if (!answer || question.answer !== undefined) return;
  const earlier = decided().slice(1 - MOST_DECIDED);
  question.answer = answer;
  await keep([...earlier, question, ...open()]);
  waiting.get(question)?.();
  await card.emit("decided", `${question.text} → ${answer}`);
}

card.tool(
  "question",
  async (/** @type {{ text: string, options?: string[] }} */ { text, options = [] }, call) => {
    if (open().length >= MOST_OPEN)
      throw new Error(`${MOST_OPEN} questions are open already. Ask again later.`);
    /** @type {Question} */
    const question = { agent: call.agent, text, options };
    const answered = new Promise((resume) => {
      waiting.set(question, () => resume(null));
      call.signal.addEventListener("abort", resume);
      setTimeout(resume, 1000 * Number(card.context.settings.values.wait));
    });
    await keep([...questions, question]);
    call.progress("Waiting for the user");
    await answered;
    waiting.delete(question);
    return question.answer ?? "No answer yet. Go on with other work, and call ask_me_answers later.";
  },
);

card.tool("answers", (_, { agent }) => {
  const own = questions.filter((question) => question.agent.id === agent.id);
  return (
    own.map(({ text, answer }) => `${text} → ${answer ?? "(no answer yet)"}`).join("\n") ||
    "You have asked nothing."
  );
});

/** @param {Question} question */
function form(question) {
  const field = element("input", { className: "grow", placeholder: "Your own answer", maxLength: 2000 });
  field.setAttribute("aria-label", "Your own answer");
  const options = question.options.map((option) => {
    const button = element("button", { type: "button" }, option);
    button.addEventListener("click", () => decide(question, option));
    return button;
  });
  const made = element(
    "form",
    { className: "question stack" },
    element("p", {}, element("span", { className: "tag" }, question.agent.name)),
    element("h2", {}, question.text),
    options.length > 0 && element("div", { className: "options row" }, ...options),
    element("div", { className: "row" }, field, element("button", { className: "primary" }, "Answer")),
  );
  made.addEventListener("submit", (event) => {
    event.preventDefault();
    void decide(question, field.value.trim());
  });
  return made;
}

const asked = element("div", { className: "stack" });
const past = element("ul", { className: "decided" });
const empty = element(
  "p",
  { className: "empty" },
  "Connect an agent, and its questions will wait for you here.",
);
document.body.append(element("main", { className: "scroll", tabIndex: 0 }, asked, past, empty));

function draw() {
  for (const [question, drawn] of forms) {
    if (question.answer !== undefined && forms.delete(question)) drawn.remove();
  }
  for (const question of open().filter((one) => !forms.has(one))) {
    forms.set(question, asked.appendChild(form(question)));
  }
  const rows = decided()
    .reverse()
    .map(({ agent, text, answer }) =>
      element(
        "li",
        {},
        element("p", { className: "muted" }, `${agent.name}: ${text}`),
        element("p", {}, answer),
      ),
    );
  past.replaceChildren(...rows);
  empty.style.display = questions.length > 0 ? "none" : "";

  const [count, first] = [open().length, open()[0]?.text.slice(0, 160)];
  const tone = count > 0 ? "warning" : "default";
  card.show({
    badge: { count: count || null, tone },
    attention:
      first && card.context.settings.values.inbox
        ? { level: "needs-input", message: first }
        : { level: "none" },
    overview: {
      icon: "chat-bubble-left-right",
      tone,
      primary: count > 0 ? `${count} open` : "All answered",
      secondary: first ?? null,
    },
    menu: [{ id: "forget", label: "Forget past decisions", icon: "trash", run: () => keep(open()) }],
  });
}

card.watch(draw);
draw();
