import { objectAt, objectsAt } from '#operations/json';
import type { JsonObject } from '#operations/json';
import type { Description } from '#runs/events';
import type { EndedStepStatus } from '#runs/statuses';
import { textAt, timeAt } from '../fields.js';
import { metadataOf, spanOf } from '../kubernetes/metadata.js';
import type { Identity, Metadata } from '../kubernetes/metadata.js';
import { conditionOf } from '../kubernetes/status.js';
import type { Condition } from '../kubernetes/status.js';
import { Unreadable } from '../source-file.js';
import { describeOwner, describeRun } from './description.js';
import { stepsOf } from './steps.js';
import type { Step } from './steps.js';

/** What the status of a PipelineRun, of a task and of each of its tries have in common. */
export interface Progress extends Condition {
  verdict: Extract<EndedStepStatus, 'Success' | 'Failed' | 'Timeout' | 'Cancelled'> | undefined;
  startedAt: string | undefined;
  /** When it ended, or else the latest time known of it. */
  lastAt: string;
}

export interface Try extends Progress {
  steps: Step[];
}

/** A TaskRun or a CustomRun. */
export interface Task {
  name: string;
  pipelineTask: string | undefined;
  /** Oldest first, and never empty. */
  tries: Try[];
  /** The pipeline carries on if it fails. */
  tolerated: boolean;
}

export interface TaskRun extends Task {
  kind: 'TaskRun';
  metadata: Metadata;
  /** As a run of its own. */
  description: Description;
  owner: (Identity & { description: Description }) | undefined;
}

export interface PipelineRun extends Progress {
  kind: 'PipelineRun';
  metadata: Metadata;
  description: Description;
  children: Pick<Task, 'name' | 'pipelineTask'>[];
  embedded: Task[];
  skipped: { name: string; reason: string | undefined }[];
  /** How many tasks its pipeline has, or 0 if the document does not say. */
  planned: number;
}

function verdictOf({ status, reason = '', message = '' }: Condition): Progress['verdict'] {
  if (status !== 'False') return status === 'True' ? 'Success' : undefined;
  // A pipeline that runs out of time cancels its tasks, and only their message tells that from a person's doing.
  if (/Time(?:d)?out/i.test(reason) || /it belongs to has timed out|failed to finish within/.test(message))
    return 'Timeout';
  return /Cancell?ed$/i.test(reason) ? 'Cancelled' : 'Failed';
}

function progressOf(status: JsonObject, otherwise: string | undefined): Progress {
  const condition = conditionOf(status, 'Succeeded');
  const [startedAt, endedAt] = [timeAt(status, 'startTime'), timeAt(status, 'completionTime')];
  const lastAt = endedAt ?? spanOf([condition.changedAt, startedAt]).last ?? otherwise;
  if (lastAt === undefined)
    throw new Unreadable('It holds no time: no metadata.creationTimestamp, status.startTime or status.completionTime.');
  if (endedAt && !condition.status)
    throw new Unreadable('It has a status.completionTime, but no Succeeded condition that says how it ended.');
  return { ...condition, verdict: verdictOf(condition), startedAt, lastAt };
}

function triesOf(status: JsonObject, taskSpec: unknown, otherwise: string | undefined): Try[] {
  const tries = [...objectsAt(status.retriesStatus), status].map((own) => ({
    ...progressOf(own, otherwise),
    steps: stepsOf(own, objectAt(own.taskSpec ?? taskSpec)),
  }));
  // Until a retry has a pod, the status still shows the steps of the try before it.
  return tries.map((own, i) =>
    !own.verdict && JSON.stringify(own.steps) === JSON.stringify(tries[i - 1]?.steps) ? { ...own, steps: [] } : own,
  );
}

const isIgnored = (tries: Try[]): boolean => tries.at(-1)!.reason === 'FailureIgnored';

function ownerOf(metadata: Metadata): TaskRun['owner'] {
  const reference = metadata.owners.find(({ kind }) => kind === 'PipelineRun');
  const name = textAt(reference?.name) ?? metadata.tag('tekton.dev/pipelineRun');
  if (name === undefined) return undefined;
  const uid = textAt(reference?.uid) ?? metadata.tag('tekton.dev/pipelineRunUID');
  return { name, uid, namespace: metadata.namespace, description: describeOwner(metadata, name) };
}

export function taskRunOf(object: JsonObject): TaskRun {
  const metadata = metadataOf(object);
  const spec = objectAt(object.spec);
  const tries = triesOf(objectAt(object.status), spec.taskSpec, metadata.createdAt);
  return {
    kind: 'TaskRun',
    metadata,
    name: metadata.name,
    pipelineTask: metadata.tag('tekton.dev/pipelineTask'),
    tries,
    tolerated: isIgnored(tries) || metadata.tag('pipeline.tekton.dev/pipeline-task-on-error') === 'continue',
    description: describeRun(metadata, spec, 'task'),
    owner: ownerOf(metadata),
  };
}

export function pipelineRunOf(object: JsonObject): PipelineRun {
  const metadata = metadataOf(object);
  const [spec, status] = [objectAt(object.spec), objectAt(object.status)];
  const progress = progressOf(status, metadata.createdAt);
  const pipeline = objectAt(status.pipelineSpec ?? spec.pipelineSpec);
  const held = Object.entries({ ...objectAt(status.taskRuns), ...objectAt(status.runs) });
  const references = [...objectsAt(status.childReferences), ...held.map(([name, own]) => ({ ...objectAt(own), name }))]
    .filter(({ name }) => textAt(name) !== undefined)
    .map((own: JsonObject) => ({ name: textAt(own.name)!, pipelineTask: textAt(own.pipelineTaskName), own }));
  return {
    kind: 'PipelineRun',
    ...progress,
    metadata,
    description: describeRun(metadata, spec, 'pipeline'),
    children: [...new Map(references.map(({ name, pipelineTask }) => [name, { name, pipelineTask }])).values()],
    embedded: references
      .filter(({ own }) => own.status)
      .map(({ name, pipelineTask, own }) => {
        const tries = triesOf(objectAt(own.status), undefined, progress.lastAt);
        return { name, pipelineTask, tries, tolerated: isIgnored(tries) };
      }),
    skipped: objectsAt(status.skippedTasks)
      .filter(({ name }) => textAt(name) !== undefined)
      .map(({ name, reason }) => ({ name: textAt(name)!, reason: textAt(reason) })),
    planned: objectsAt(pipeline.tasks).length + objectsAt(pipeline.finally).length,
  };
}
