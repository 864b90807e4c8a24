import type { Category } from '#evidence/category';
import type { JsonObject } from '#operations/json';
import type { EngineEvent } from './engine-events.js';
import type { EndedRunStatus, EndedStepStatus } from './statuses.js';

export interface Description {
  process?: string;
  /** As reported, a reference; as stored, a UUID. */
  entity?: string;
  team?: string;
  processName?: string;
  entityName?: string;
  initiator?: string;
  source?: string;
  url?: string;
  parameters?: JsonObject;
  context?: JsonObject;
  labels?: Record<string, string>;
}

export interface StepFields {
  step: string;
  attempt?: number;
  /** `attempt` is any number that rises with each try, such as a job's id, and does not count them. */
  uncounted?: boolean;
  /** What answers call the step, where `step` is only an id. */
  title?: string;
  parent?: string;
}

export interface Ending<Status> {
  status: Status;
  message?: string;
  /** The source did not state this: it follows from a log's text, or from one job of the run. */
  inferred?: boolean;
}

export type EventBody =
  /** `RunDescribed` gives the same facts without saying that the run started, and yields to `RunStarted`. */
  | ({ type: 'RunStarted' | 'RunDescribed'; inferred?: boolean } & Description)
  /**
   * `cause` is the step that made it fail. With `resumable`, the system may take the run up again without numbering a
   * new attempt: whatever begins later reopens it.
   */
  | ({ type: 'RunFinished'; cause?: string; resumable?: boolean } & Ending<EndedRunStatus>)
  | ({ type: 'StepQueued' | 'StepStarted' } & StepFields)
  | ({ type: 'StepFinished'; exitCode?: number; tolerated?: boolean } & StepFields & Ending<EndedStepStatus>)
  | ({ type: 'RetryScheduled'; nextAt?: string } & StepFields)
  | ({ type: 'ApprovalRequested' | 'ApprovalDecided' | 'TimerSet' | 'TimerFired'; facts?: JsonObject } & StepFields)
  | { type: 'Heartbeat'; step?: string; ttlSeconds: number };

export type LogBody = { type: 'LogAppended'; text: string; offset?: number } & StepFields;

/** An event as a reporter sends it. */
export type ReportedEvent = (EventBody | LogBody) & { run: string; at: string; id?: string; runAttempt?: number };

/** Stands in the run's own stream for log text, which has streams of its own. */
export type LogStarted = { type: 'LogStarted' } & StepFields;

/** What only the engine adds to the events that can also be reported. */
interface EngineFacts {
  plan?: string;
  cause?: string;
  redo?: string[];
  logged?: boolean;
  effectUnknown?: boolean;
  /** The fields that the engine reads back, sealed, where redaction changed them. */
  hidden?: string;
}

type EngineOnly = Exclude<EngineEvent, { type: EventBody['type'] }>;

/** An event in a run's stream. */
export type RunEvent = (EventBody | LogStarted | EngineOnly) &
  EngineFacts & {
    /** Epoch milliseconds. */
    at: number;
    runAttempt?: number;
    /** Of a reported event: a digest of its id, or else of its redacted content. */
    identity?: string;
    /** On the stream's first event: who reports the run, under which key, and through the source of which address, or whether from a recording. */
    origin?: { sender: string; key: string; via?: string; imported?: true };
    /** The secrets among the parameters, sealed, so that they can be masked in what arrives later. */
    sealed?: string;
  };

/** What a failed step's log says. It lies in a stream beside the run's, so that it can be purged with the log. */
export interface Finding {
  log: string;
  /** How much of the log was read. */
  logRevision: number;
  message: string | null;
  category: Category;
}

export const RUN_STREAM = 'run-';
export const FINDING_STREAM = 'finding-';
