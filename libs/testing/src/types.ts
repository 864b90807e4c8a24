export type Values = Record<string, unknown>;

/** Paths of YAML or JSON files or folders, or the definitions themselves. Only processes and actions are read. */
export type Definitions = string | Values | readonly (string | Values)[];

/**
 * How a step comes out. A task takes `Success`, `Failed`, `Timeout` or an object. An approval takes `approve` or
 * `reject`, and a decision one of its answers.
 */
export type Scripted = string | { status?: string; message?: string; response?: Values; answer?: string };

export interface WhatIf {
  /** By element id, or a step's id such as `copy[2]`. A list gives one for each try, and its last is repeated. */
  outcomes?: Record<string, Scripted | readonly Scripted[]>;
  parameters?: Values;
  /** With `Success`, a task that has no outcome succeeds with a response that is not known, and an approval is given. */
  otherwise?: 'Success';
}

export interface ReplayOptions extends WhatIf {
  /** By default, those that the run pinned. */
  against?: Definitions;
}

export interface Divergence {
  kind: 'order' | 'branch' | 'request' | 'outcome';
  /** The step, with the attempt and the field where they matter. */
  where: string;
  /** The number of the recorded event that it should have matched. */
  event: number | null;
  expected: string;
  got: string;
}

export interface Request {
  method?: string;
  url?: string;
  headers?: Record<string, string>;
  body?: unknown;
  form?: Record<string, string>;
  argv?: string[];
  env?: Record<string, string>;
}

export interface PathStep {
  step: string;
  /** How it ended, or else `Running` or `Waiting`. */
  status: string;
  tries: number;
  /** What a task sent or ran. */
  request?: Request;
  /** Where a gateway went. */
  route?: string[];
  message?: string;
  /** It succeeded only because of `otherwise`. */
  assumed?: true;
}

/** How a simulated run stands, in its latest attempt. */
export interface Standing {
  process: string;
  /** Null while it has not ended. */
  status: string | null;
  failedAt: string | null;
  message: string | null;
  /** In the order in which the steps began. */
  path: PathStep[];
  store: Values;
  /** What it cannot go on without. */
  unknown: { step: string; reason: string }[];
}

export interface ReplayResult extends Standing {
  /** The recorded run's UUID. */
  run: string;
  /** The first. */
  divergence: Divergence | null;
}

export interface Given extends WhatIf {
  definitions: Definitions;
  /** Its inputs and outcomes are played first. */
  recording?: string;
  /** Needed where the definitions hold several, and there is no recording. */
  process?: string;
  context?: Values;
  /** Values by task. */
  actions?: Record<string, Values>;
  entity?: { slug?: string; status?: string; team?: string; properties?: Values };
  skipped?: string[];
  /** An ISO time for the start, which schedules count from. */
  now?: string;
}

/** Each of these throws if the run is not waiting for it. */
export interface When {
  succeeds(step: string, response?: Values): SimulatedRun;
  fails(step: string, message?: string): SimulatedRun;
  timesOut(step: string): SimulatedRun;
  /** An approval's `approve` or `reject`, or a decision's answer. */
  answered(step: string, answer: string): SimulatedRun;
  /** A duration such as `90s` or `2d`. What falls due on the way happens at its time. */
  timePasses(duration: string): SimulatedRun;
  controlled(action: 'pause' | 'resume' | 'stop' | 'retry' | 'restart'): SimulatedRun;
}

export interface SimulatedRun extends Readonly<Standing> {
  readonly when: When;
  readonly now: Date;
  /** Skips time until the run ends, or waits for an outcome that it was not given. */
  finish(): SimulatedRun;
}

export interface RecordedDiagnosis {
  status: string;
  element: string | null;
  message: string | null;
  category: string | null;
  fingerprint: string | null;
}

/** For TypeScript: `declare module 'expect' { interface Matchers<R> extends RunlensMatchers<R> {} }` */
export interface RunlensMatchers<Result> {
  /** Of a replay: it has no divergence. */
  toReplay(): Result;
  toEndAs(status: string): Result;
  toFailAt(step: string): Result;
  /** These steps began, in this order, perhaps with others between them. */
  toHaveRun(...steps: string[]): Result;
  /** The step's request has these fields, with these values. */
  toHaveSent(step: string, request: Request): Result;
  toWaitOn(step: string): Result;
}
