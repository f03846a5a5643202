// What an add form starts with, when it is opened from the catalog or for an agent's request.

import { createContext, useContext } from "react";

import type { CardView } from "../client/wire";

export interface Preset {
  name?: string;
  /** A skill's or a card's source. With `isListed`, the id of a verified card or of a registry's server. */
  source?: string;
  isListed?: boolean;
  /** A server's command line or address, and its variables. */
  command?: string[];
  variables?: string[];
  /** An agent's. */
  cli?: string;
  canvasMode?: boolean;
  /** The request that adding the card answers. */
  request?: { id: string; from: string };
  onAdded?(card: CardView): void;
}

export const PresetContext = createContext<Preset>({});
export const usePreset = () => useContext(PresetContext);

/** From `add KIND NAME …`, as cli/src/requests.rs writes it. */
export function presetOf([, , name, ...words]: string[], request: Preset["request"]): Preset {
  const end = words.includes("--") ? words.indexOf("--") : words.length;
  const options = words.slice(0, end);
  const all = (key: string) =>
    options.flatMap((word) => (word.startsWith(`--${key}=`) ? word.slice(key.length + 3) : []));
  const [listed] = [...all("registry"), ...all("verified")];
  return {
    name,
    request,
    source: listed ?? options.find((word) => !word.startsWith("-")),
    isListed: listed !== undefined,
    command: [...all("url"), ...words.slice(end + 1)],
    variables: all("env"),
    cli: all("cli")[0],
    canvasMode: options.includes("--canvas-mode"),
  };
}
