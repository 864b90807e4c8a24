import { hash } from 'node:crypto';
import { canonicalJson } from '#operations/json';
import type { JsonObject } from '#operations/json';
import type { StoreChange } from './state/store-changes.js';
import type { EndedRunStatus, EndedStepStatus } from './statuses.js';

/** The `source` of the runs that Runlens executes. */
export const ENGINE_SOURCE = 'runlens';

/** Followed by a version, it names the stream of those pinned definitions. */
export const PLAN_STREAM = 'plan-';

/** Followed by a run's UUID, it names the journal of that run's agent tasks. */
export const AGENT_STREAM = 'agent-';

/** The same for equal definitions. */
export function planVersionOf(process: object, actions: object[]): string {
  return hash('sha256', canonicalJson({ process, actions })).slice(0, 24);
}

/** What a task sends or runs, with its templates rendered. Credentials are added only as it leaves. */
export interface Effect {
  method?: string;
  url?: string;
  headers?: Record<string, string>;
  body?: unknown;
  form?: Record<string, string>;
  probe?: { url: string; headers?: Record<string, string> };
  argv?: string[];
  env?: Record<string, string>;
}

export interface EntityChange {
  status?: string;
  properties: JsonObject;
}

export interface Approvers {
  users?: string[];
  teams?: string[];
  required?: number;
  /** Those who started the run. */
  except?: string[];
}

export interface StoreUpdate {
  store?: StoreChange[];
  /** The store is no larger than this afterwards. */
  storeBytes?: number;
  secrets?: string[];
}

export interface StartFacts {
  /** The version of the pinned definitions. Only a run that Runlens executes has one. */
  plan: string;
  process: string;
  entity: string;
  source: string;
  initiator: string;
  entityValues: JsonObject & { uuid: string };
  parameters?: JsonObject;
  context?: JsonObject;
  actions?: Record<string, JsonObject>;
  skipped?: string[];
  /** By agent task. */
  providers?: Record<string, string>;
  secrets?: string[];
  /** A keyed digest of what was asked for under an idempotency key. */
  request?: string;
  /** On a retry: the elements that it does again. */
  redo?: string[];
  comment?: string;
}

type Said = { by: string; comment?: string };

type StepEvent =
  /** A task's start is the intent to send its effect. A loop's has `count`. */
  | {
      type: 'StepStarted';
      effect?: Effect;
      /** The action's parameters, where the task's `with` has worked some of them out. */
      values?: JsonObject;
      secrets?: string[];
      leaseSeconds?: number;
      logged?: boolean;
      idempotent?: boolean;
      count?: number;
      items?: unknown[];
    }
  | ({ type: 'IterationStarted'; index: number } & StoreUpdate)
  | { type: 'ApprovalRequested'; facts: { approvers: Approvers; until?: string } }
  | { type: 'DecisionRequested'; facts: { approvers: Approvers; question?: string; answers: string[] } }
  | { type: 'ApprovalGiven' | 'ApprovalDecided' | 'DecisionMade'; facts: Said & { decision: string } }
  | { type: 'TimerSet'; facts: { until: string } }
  | { type: 'TimerFired' }
  /** No answer came to the effect. Its probe is asked next; for `StepInDoubt`, a person is. */
  | { type: 'StepInterrupted' | 'StepInDoubt'; message: string; blameless?: boolean }
  | { type: 'StepSettled'; facts: Said & { outcome: string } }
  | ({ type: 'EntityUpdateDue'; update: EntityChange } & StoreUpdate)
  | { type: 'RetryScheduled'; attempt: number; nextAt: string }
  | { type: 'Heartbeat'; ttlSeconds: number }
  | ({
      type: 'StepFinished';
      status: EndedStepStatus;
      message?: string;
      exitCode?: number;
      tolerated?: boolean;
      /** The elements that a gateway chose. */
      route?: string[];
      effectUnknown?: boolean;
    } & StoreUpdate);

/** The events of a run that Runlens executes. Those that can also be reported keep the same fields, and add some. */
export type EngineEvent =
  | ({ type: 'RunStarted' } & StartFacts)
  | (StepEvent & { step: string; parent?: string; attempt?: number })
  /** `restored` if it is a restore that pauses the run, which may have gone on after the backup. */
  | { type: 'RunPaused' | 'RunResumed'; facts: Said & { restored?: true } }
  /** It was stopped or ran out of time, and finishes once no effect is under way. */
  | { type: 'RunEnding'; status: EndedRunStatus; message: string }
  /** `cause` is the step where the failure began, and `redo` the steps that a retry would do again. */
  | { type: 'RunFinished'; status: EndedRunStatus; message?: string; cause?: string; redo?: string[] };

/** Takes the place that a stalled start would have written to. It is no part of the run. */
export const START_ABANDONED = 'StartAbandoned';
