import { isoTime } from '#operations/duration';
import { objectAt } from '#operations/json';
import type { ReportedEvent, StepFields } from '#runs/events';
import { textAt } from '../fields.js';
import { hasFailed, lastTryOf, stepPathOf } from './nodes.js';
import type { Node } from './nodes.js';
import { reasonIn } from './outcomes.js';
import type { Outcomes } from './outcomes.js';
import { suspensionOf } from './templates.js';
import type { TemplateOf } from './templates.js';

/** The id of the entry point's step. Those of other nodes begin with a mark. */
const ROOT_STEP = 'workflow';
const TRIES_A_SECOND = 100_000;

type Wait = { type: 'ApprovalRequested' | 'TimerSet'; facts?: { until: string } };

export interface Snapshot {
  run: string;
  /** The latest time that the document gives. */
  lastAt: string;
  outcomes: Outcomes;
  templateOf: TemplateOf;
  /** The node that failed the workflow. */
  cause: Node | undefined;
}

export function stepIdOf(node: Node): string {
  return stepPathOf(node).join('') || ROOT_STEP;
}

/** The entry point's node is named after the run, so its template's name is the one that lasts. */
function titleOf(node: Node): string {
  const path = stepPathOf(node);
  const named = path.filter((part, i) => !part.startsWith('[') || i === path.length - 1);
  const title = named.map((part) => (part.startsWith('(') ? part : ` / ${part.replace(/^\./, '')}`)).join('');
  return title.replace(/^ \/ /, '') || (node.template ?? ROOT_STEP);
}

/** Groups only arrange other nodes, a Retry node is its tries, and the entry point's Steps or DAG is the run. */
function isStep(node: Node): boolean {
  if (node.type === 'StepGroup' || node.type === 'TaskGroup') return node.phase === 'Skipped';
  if (node.type === 'Retry') return node.parts.length === 0 && hasFailed(node);
  return (node.type !== 'Steps' && node.type !== 'DAG') || stepPathOf(node).length > 0;
}

/** `argo retry` makes nodes anew under their old names, so only the time tells their tries apart. */
export function attemptAt(time: string | undefined, tryIndex = 0): number {
  return Math.floor(Date.parse(time ?? '1970') / 1000) * TRIES_A_SECOND + tryIndex + 1;
}

function fieldsOf(node: Node): StepFields & { attempt: number } {
  const first = node.tryIndex === undefined ? node : node.holder!;
  let parent = first.holder;
  while (parent && !isStep(parent)) parent = parent.holder;
  return {
    step: stepIdOf(node),
    title: titleOf(node),
    parent: parent && stepIdOf(parent),
    attempt: attemptAt(first.startedAt ?? first.finishedAt, node.tryIndex),
    uncounted: true,
  };
}

function waitOf(node: Node, since: string, templateOf: TemplateOf): Wait {
  const duration = textAt(objectAt(templateOf(node)?.suspend).duration)?.trim();
  if (duration === undefined) return { type: 'ApprovalRequested' };
  const wait = node.startedAt === undefined ? undefined : suspensionOf(duration);
  const until = wait === undefined ? undefined : isoTime(Date.parse(since) + wait);
  return { type: 'TimerSet', facts: until ? { until } : undefined };
}

export function* nodeEvents(node: Node, snapshot: Snapshot): Generator<ReportedEvent> {
  const { run, lastAt, outcomes, templateOf, cause } = snapshot;
  const backedOff = node.phase === 'Running' && node.message?.startsWith('Backoff for') ? lastTryOf(node) : undefined;
  if (backedOff) {
    const next = fieldsOf(backedOff);
    yield { run, ...next, type: 'RetryScheduled', attempt: next.attempt + 1, at: backedOff.finishedAt ?? lastAt };
  }
  if (!isStep(node) && node !== cause) return;

  const fields = { run, ...fieldsOf(node) };
  const status = outcomes.statusOf(node);
  const since = node.startedAt ?? lastAt;
  const began = node.startedAt !== undefined && node.phase !== 'Pending' && status !== 'Skipped';
  if (began) yield { ...fields, type: 'StepStarted', at: since };
  else if (!status) yield { ...fields, type: 'StepQueued', at: since };
  if (node.type === 'Suspend' && node.phase === 'Running')
    yield { ...fields, ...waitOf(node, since, templateOf), at: since };
  if (!status) return;
  // A template repeats the message of what failed inside it. A pod may know more than its containers.
  const speaks = status === 'Skipped' || outcomes.isOwnCause(node) || (hasFailed(node) && node.type === 'Pod');
  yield {
    ...fields,
    type: 'StepFinished',
    at: node.finishedAt ?? since,
    status,
    message: speaks ? reasonIn(node.message) : undefined,
    exitCode: node.exitCode,
    tolerated: (hasFailed(node) && outcomes.handled.has(node)) || undefined,
  };
}
