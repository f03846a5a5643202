// The stream to a browser's host. hosts/browser-host/src/view.rs has the other end.

import { start } from "../../client/socket";
import type { CardRef } from "../../client/wire";

export interface Shown {
  url: string;
  title: string;
  loading: boolean;
  back: boolean;
  forward: boolean;
  popup: boolean;
  gone: boolean;
  dialog: { kind: string; message: string; text: string } | null;
  notice: string | null;
}

export type Send = (input: { type: string } & Record<string, unknown>) => void;

const OPENING_BRACE = 0x7b;

/** Draws the page's pictures on `canvas`. The host sends more only as this reports what is drawn. */
export function watch(
  card: CardRef,
  canvas: HTMLCanvasElement,
  onShown: (shown: Shown) => void,
  onEnd: (failure?: Error) => void,
) {
  let drawn = Promise.resolve();
  async function take(bytes: Uint8Array) {
    if (bytes[0] === OPENING_BRACE) return onShown(JSON.parse(new TextDecoder().decode(bytes)) as Shown);
    const picture = await createImageBitmap(new Blob([bytes.slice()], { type: "image/jpeg" }));
    if (canvas.width !== picture.width) canvas.width = picture.width;
    if (canvas.height !== picture.height) canvas.height = picture.height;
    canvas.getContext("2d")?.drawImage(picture, 0, 0);
    picture.close();
  }
  const job = start(
    { View: card },
    {
      bytes(bytes) {
        const report = () => job.order({ Drawn: bytes.length });
        drawn = drawn.then(() => take(bytes)).then(report, report);
      },
      end: onEnd,
    },
  );
  const send: Send = (input) => job.bytes(new TextEncoder().encode(JSON.stringify(input)));
  return { send, close: () => job.cancel() };
}
