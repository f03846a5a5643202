// One frame, joined to one view of a card. It parses none of what the card draws.

import { type Job, start } from "../client/socket";
import type { CardView } from "../client/wire";
import script from "./frame/mirror.ts?worker&url";
import { BUDGET, type Halt, type Report } from "./messages";
import { Watched } from "./watchdog";

interface Listener {
  open(): void;
  app(message: unknown): void;
  press(): void;
  halt(reason: Halt): void;
  /** The view has closed by itself. */
  end(failure?: Error): void;
}

const [encoder, decoder] = [new TextEncoder(), new TextDecoder()];
/** The least that a message counts for, so that many small ones are a flood too. */
const MESSAGE_BYTES = 512;

export class Link {
  readonly #frame = document.createElement("iframe");
  readonly #channel = new MessageChannel();
  readonly #listener: Listener;
  readonly #watched: Watched;
  #job?: Job;
  /** The sizes of the messages that the frame has yet to finish with. */
  #unapplied: number[] = [];
  #allowance = BUDGET.burstBytes;
  #allowedAt = performance.now();

  constructor(parent: HTMLElement, card: Pick<CardView, "id" | "workspace" | "name">, listener: Listener) {
    const frame = this.#frame;
    this.#listener = listener;
    this.#watched = new Watched(card.id, frame, () => this.#halt("stall"));
    this.#channel.port1.onmessage = ({ data }: MessageEvent<Report>) => this.#onReport(data);
    frame.sandbox.add("allow-scripts");
    frame.title = card.name;
    frame.src = script.replace("/assets/", "/frame/");
    frame.onload = () => {
      frame.onload = null;
      this.#job = start(
        { View: { workspace: card.workspace, name: card.name } },
        { bytes: (bytes) => this.#onMessage(bytes), end: listener.end },
      );
      frame.contentWindow?.postMessage(null, "*", [this.#channel.port2]);
      listener.open();
    };
    parent.append(frame);
  }

  send(message: object) {
    this.#job?.bytes(encoder.encode(JSON.stringify(message)));
  }

  close() {
    this.#job?.cancel();
    this.#job = undefined;
    this.#watched.close();
    this.#channel.port1.close();
    this.#frame.onload = null;
    this.#frame.remove();
  }

  #halt(reason: Halt) {
    this.close();
    this.#listener.halt(reason);
  }

  #onMessage(bytes: Uint8Array) {
    const now = performance.now();
    const earned = ((now - this.#allowedAt) / 1000) * BUDGET.bytesPerSecond;
    this.#allowance =
      Math.min(BUDGET.burstBytes, this.#allowance + earned) - Math.max(MESSAGE_BYTES, bytes.length);
    this.#allowedAt = now;
    if (this.#allowance < 0) return this.#halt("rate");
    const text = decoder.decode(bytes);
    if (!text.startsWith('{"app":')) {
      this.#unapplied.push(bytes.length);
      this.#watched.sent();
      return this.#channel.port1.postMessage(text);
    }
    this.#job?.order({ Drawn: bytes.length });
    let message: { app: unknown };
    try {
      message = JSON.parse(text) as typeof message;
    } catch {
      return this.#halt("malformed");
    }
    this.#listener.app(message.app);
  }

  #onReport(report: Report) {
    if ("input" in report || "answer" in report) this.send(report);
    else if ("applied" in report) {
      this.#job?.order({ Drawn: this.#unapplied.shift() ?? 0 });
      this.#watched.applied(this.#unapplied.length > 0);
    } else if ("drawing" in report) this.#watched.drawing(report.drawing, report.weight);
    else if ("halt" in report) this.#halt(report.halt);
    else if ("pressed" in report) this.#listener.press();
    else if ("wheel" in report) this.#wheel(report.wheel);
    else
      this.#frame.dispatchEvent(
        new KeyboardEvent("keydown", { key: "Escape", bubbles: true, cancelable: true }),
      );
  }

  /** Hands the canvas a turn of the wheel that the card has no use for. */
  #wheel({ clientX = 0, clientY = 0, ...rest }: WheelEventInit) {
    const { left, top, width } = this.#frame.getBoundingClientRect();
    const zoom = width / this.#frame.offsetWidth;
    const place = { clientX: left + clientX * zoom, clientY: top + clientY * zoom };
    this.#frame.dispatchEvent(
      new WheelEvent("wheel", { ...rest, ...place, bubbles: true, cancelable: true }),
    );
  }
}
