/** Stands in for a part of happy-dom that is left out of the bundle (see build.mjs). */
export default class Unused {
  readonly isUnused = true;
}
