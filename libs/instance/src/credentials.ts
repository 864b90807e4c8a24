import type { Within } from '#operations/caller';

export interface Credentials {
  token?: string;
  /** On a data folder: the user to act as, where there is no token. */
  as?: string;
  /** Narrows the caller's collections. */
  collections?: Within;
}
