import type { XYPosition } from "@xyflow/react";
import { create } from "zustand";

import type { CardView } from "../client/wire";

export interface Updating {
  card: CardView;
  /** The option of `quiver update`. */
  how?: "--rollback" | "--verified";
}

interface Open {
  /** With the place for what is added from it. */
  catalog: { at?: XYPosition } | null;
  importing: boolean;
  updating: Updating | null;
  login: CardView | null;
}

/** Which of this folder's dialogs are open. */
export const useOpen = create<Open>(() => ({ catalog: null, importing: false, updating: null, login: null }));

export const openCatalog = (at?: XYPosition) => useOpen.setState({ catalog: { at } });
export const openImport = () => useOpen.setState({ importing: true });
export const openUpdate = (updating: Updating) => useOpen.setState({ updating });
export const openLogin = (login: CardView) => useOpen.setState({ login });
