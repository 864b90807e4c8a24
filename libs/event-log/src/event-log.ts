/** The layout of stored events. A store that names a higher one is refused. */
export const FORMAT_VERSION = 3;

export interface NewEvent<Data = unknown> {
  type: string;
  /** The version of this type's `data`. */
  version: number;
  data: Data;
  /** Bulk content, such as compressed log text. */
  bytes?: Uint8Array;
}

export interface StoredEvent<Data = unknown> extends NewEvent<Data> {
  stream: string;
  /** Counts from 1 in each stream, without gaps. A stream's earliest events may have been deleted. */
  revision: number;
  /** When the log took the event, in epoch milliseconds. */
  recordedAt: number;
}

/** A place in the whole log. Only the adapter that gave it can read it. */
export type Position = string;

export interface ReadOptions {
  /** The first revision to give; by default the stream's first, or its last when reading backward. */
  from?: number;
  backward?: boolean;
  limit?: number;
}

export interface Batch {
  events: StoredEvent[];
  position: Position;
  atEnd: boolean;
}

/** Any call to a log on a server may reject with LogUnavailable. An append that does may have been stored all the same. */
export interface EventLog {
  /**
   * Appends all of the events or none, and resolves once they are durable. `expectedRevision` is the revision of the
   * stream's last event, 0 for a new stream; any other value rejects with RevisionConflict.
   */
  append(stream: string, expectedRevision: number, events: readonly NewEvent[]): Promise<void>;
  /** A stream that does not exist is empty. */
  read(stream: string, options?: ReadOptions): Promise<StoredEvent[]>;
  /**
   * The next events of the streams with these prefixes, in commit order. A null position is the log's start,
   * and one that this log never gave, or has lost, rejects with BeyondEnd. A batch may be short before the end.
   * It is `atEnd` only once it has passed every append that any process had acknowledged before the call.
   */
  follow(prefixes: readonly string[], after: Position | null, limit: number): Promise<Batch>;
  /**
   * Fills a log that nothing else is using with another's events, in their order, with their revisions and times.
   * Each is the first that its stream has here, at any revision, or follows the last.
   */
  copyIn(events: readonly StoredEvent[]): Promise<void>;
  /**
   * Deletes the stream, which may then begin again at revision 1, or only its events before a revision that it has.
   * The others keep their revisions.
   */
  delete(stream: string, before?: number): Promise<void>;
  /** Replaces one event's data, to take a secret out of it. Followers may be given its stream again, or nothing. */
  rewrite(stream: string, revision: number, data: unknown): Promise<void>;
  /** Makes what was deleted or replaced leave the storage, as far as that can be done. It may take long. */
  scrub(): Promise<void>;
  /**
   * Reads all that is stored, without holding up other calls, and says what is damaged. A stream may lack its start
   * only before an event of one of these types.
   */
  check(cutAt: readonly string[]): Promise<string[]>;
  close(): Promise<void>;
}

/** A log on a server, which other processes write to as well. */
export interface SharedLog extends EventLog {
  /** Calls `wake` soon after another process appends to one of these streams. It may miss some, and goes on until `close`. */
  watch(prefixes: readonly string[], wake: () => void): void;
}

/** What was deleted cannot leave the storage while another connection may still be reading it. */
export class StillInUse extends Error {
  constructor() {
    super('Another connection is reading the store.');
  }
}

export class RevisionConflict extends Error {
  constructor(stream: string, expectedRevision: number) {
    super(`Stream ${stream} is not at revision ${expectedRevision}.`);
  }
}
