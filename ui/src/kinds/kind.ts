import type { LucideIcon } from "lucide-react";
import type { ComponentType, ReactNode } from "react";

import type { RunOptions, Watch } from "../client/kernel";
import type { CardView } from "../client/wire";
import type { MenuItem } from "../controls";

export interface CardProps {
  card: CardView;
}

export interface BodyProps extends CardProps {
  /** It fills the stage, and not its place on the canvas. */
  expanded: boolean;
}

export interface Adding {
  words: string[];
  input?: string;
}

export interface AddProps {
  /** Adds the card from a form that has its `name`. */
  submit(form: FormData, watch?: Watch): Promise<unknown>;
  onClose(): void;
}

/** How cards of one kind look. The frame around them is the same for all. */
export interface Kind {
  /** As the kernel and `quiver add` call it. */
  name: string;
  icon: LucideIcon;
  /** A colour token. */
  hue: "violet" | "blue" | "teal" | "green" | "amber" | "orange" | "pink" | "slate";
  /** A new card's size. Multiples of 20 fit the grid. */
  size: { width: number; height: number };
  /** For a card that needs another size than that. */
  sizeFor?(card: CardView): Kind["size"] | undefined;
  /** The smallest and the largest that the user can make it. */
  sizeLimits?(card: CardView): [Kind["size"], Kind["size"]] | undefined;
  /** The folder's strings: what the kind is called, and a sentence on what it is for. */
  words: { readonly label: string; readonly about: string };
  /** Drawn only while the card is on the screen and large enough to read. Keep typed text in `useDraft`. */
  Body: ComponentType<BodyProps>;
  /** The keyboard then starts inside a card that the user has just added. */
  hasTerminal?: boolean;
  /** It runs something, though it has no command. */
  canRestart?: boolean;
  /** Drawn after the card's name. */
  Head?: ComponentType<CardProps>;
  /** More items for the card's menu. */
  menu?(card: CardView): MenuItem[];
  /** What the inbox shows while the card wants the user. */
  attention?(props: CardProps): ReactNode;
  /** A few words for the tile that stands for the card when zoomed out. */
  Summary?: ComponentType<CardProps>;
  /** Sections of the card's details panel. */
  Settings?: ComponentType<CardProps>;
  /** Without this, the add dialog asks only for a name. */
  add?: {
    /** Named inputs, below the card's name. */
    Fields?: ComponentType;
    /** A whole dialog, in place of the usual one. */
    Dialog?: ComponentType<AddProps>;
    /** The words after `quiver add KIND NAME`, and standard input. It may throw a reason to show. */
    command(form: FormData): Adding | Promise<Adding>;
    /** Runs that command, if it can stop at more than warnings. Returns null if the user does not go on. */
    run?(words: string[], options: RunOptions): Promise<CardView | null>;
  };
}
