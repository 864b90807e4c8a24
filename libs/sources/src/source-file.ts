import type { EndedRunStatus } from '#runs/statuses';

export interface SourceFile {
  path: string;
  /** With LF line ends. */
  text: string;
  /** Epoch milliseconds. */
  modifiedAt: number;
}

/** What the person who imports knows better than the files do. */
export interface Overrides {
  process?: string;
  entity?: string;
  team?: string;
  /** For plain logs. */
  status?: EndedRunStatus;
}

/** A file that cannot be imported. The message says why. */
export class Unreadable extends Error {}
