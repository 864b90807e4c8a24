import type { ReportedEvent } from '#runs/events';
import type { SourceFile } from './source-file.js';

/** What came in the same import as a format's documents. */
export interface Companions {
  /** Offers each text file that no format has taken. `take` says whether it is one of its logs, or throws Unreadable. */
  claimLogs(take: (file: SourceFile) => boolean): void;
  /** Does work for one file. If it throws Unreadable, that is noted as the file's problem. */
  noting(path: string, work: () => void): void;
}

/** One outside system's documents, as a pure mapping to run events. */
export interface Format<Item = unknown> {
  /** The `source` of its runs. */
  source: string;
  /** Completes "It holds no …". */
  holds: string;
  /** By the `fact` in `unknown`: why this system's documents do not tell it. */
  limits: Record<string, string>;
  /**
   * What one file holds of this format, or nothing if it is another's. `values` are its JSON or YAML documents, with a
   * list's items in place of the list. It throws Unreadable for what is its own but faulty, or tells of no run.
   */
  read(values: unknown[], path: string): Item[];
  /** The events of all that was read in one import. */
  events(items: Item[], companions: Companions): Iterable<ReportedEvent>;
  /** The events of logs that no document has claimed, where they show a run by themselves. */
  ofLogs?(companions: Companions): Iterable<ReportedEvent>;
}
