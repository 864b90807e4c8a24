// These are published, so they refer to no other file.

export interface ClientOptions {
  /** The server's address. The default is RUNLENS_URL. */
  url?: string;
  /** Of a user who may report runs. The default is RUNLENS_TOKEN. */
  token?: string;
  /** The longest that `finish`, `run`, `flush` and `close` wait for the server. The default is 5000. */
  waitMs?: number;
  /** How much may wait in memory to be sent. The default is 16 MB. */
  maxBufferBytes?: number;
  /** The default is 20. A run counts as lost after four and a half times this long without one. */
  heartbeatSeconds?: number;
  /** Is told why events were dropped or are late. The default is a process warning. */
  onProblem?: (problem: string) => void;
}

export interface RunOptions {
  process: string;
  entity?: string;
  /** For an entity that is new. */
  team?: string;
  /** Your own name for the run, such as a job's id. The default is a random one. */
  key?: string;
  /** For a rerun under the same key: 2, 3 and so on. */
  attempt?: number;
  /** The default is the token's user. */
  initiator?: string;
  url?: string;
  parameters?: object;
  labels?: Record<string, string | number | boolean | undefined>;
}

export interface StepOptions {
  /** Its failure does not count against the run. The error is thrown on all the same. */
  tolerated?: boolean;
}

export interface FinishOptions {
  /** The default is Failed with an `error`, Partially Completed if a step's failure stands, and else Completed. */
  status?: 'Completed' | 'Partially Completed' | 'Failed' | 'Timeout' | 'Cancelled';
  message?: string;
  /** What ended the run. */
  error?: unknown;
}

/** What became of a client's events. */
export interface Delivery {
  /** The server has stored all that was reported before the call. */
  ok: boolean;
  /** How many of those events still wait to be sent. */
  pending: number;
  /** How many events the client has given up since it was made. */
  dropped: number;
  /** Why, in sentences. */
  problems: string[];
}

export interface Step {
  readonly name: string;
  /** From 1. A name that is used again after its step failed is that step's next attempt. */
  readonly attempt: number;
  /** Adds a line to the step's log, formatted as by `console.log`. */
  log: (...values: unknown[]) => void;
  /** Runs a step inside this one. */
  step: Run['step'];
}

export interface Run {
  /** Works as a reference, as in `runlens why KEY`. */
  readonly key: string;
  /** Records the work as a step. Its result is returned, and its error is thrown on. */
  step: <Result>(name: string, work: (step: Step) => Result, options?: StepOptions) => Promise<Awaited<Result>>;
  /** Ends the run, and waits as `flush` does. Only the first call decides how it ended. */
  finish: (options?: FinishOptions) => Promise<Delivery>;
}

export interface Client {
  /** Starts a run, which sends heartbeats until it is finished. */
  startRun: (options: RunOptions) => Run;
  /** Records the work as a run that ends as the work does. Its result is returned, and its error is thrown on. */
  run: <Result>(options: RunOptions, work: (run: Run) => Result) => Promise<Awaited<Result>>;
  /** Waits until what was reported is stored, or for `waitMs`. It never rejects. */
  flush: (waitMs?: number) => Promise<Delivery>;
  /** Flushes, then drops what is left and sends nothing more. Runs that are not finished become lost. */
  close: (waitMs?: number) => Promise<Delivery>;
}
