import { objectAt } from '#operations/json';
import type { JsonObject } from '#operations/json';
import type { Description, ReportedEvent } from '#runs/events';
import type { EndedRunStatus } from '#runs/statuses';
import { labelsOf, namespaceEntity, textAt, timeAt } from '../fields.js';
import { metadataOf, parametersOf, runKey, spanOf } from '../kubernetes/metadata.js';
import type { Metadata } from '../kubernetes/metadata.js';
import { wordAt } from '../kubernetes/status.js';
import { Unreadable } from '../source-file.js';
import { attemptAt, nodeEvents, stepIdOf } from './node-events.js';
import { hasFailed, nodesOf } from './nodes.js';
import { DEADLINE, Outcomes, SHUTDOWN, reasonIn } from './outcomes.js';
import { handledFailures, templatesOf } from './templates.js';

export const LABEL = 'workflows.argoproj.io/';
const OWN_STEP = 'controller';
const PHASES = ['Unknown', 'Pending', 'Running', 'Succeeded', 'Failed', 'Error'] as const;

function descriptionOf({ name, stem, namespace, tag }: Metadata, spec: JsonObject): Description {
  const cron = tag(`${LABEL}cron-workflow`);
  const template =
    textAt(objectAt(spec.workflowTemplateRef).name) ??
    tag(`${LABEL}workflow-template`) ??
    tag(`${LABEL}cluster-workflow-template`);
  const process = template ?? cron ?? stem ?? name;
  return {
    source: 'argo',
    process,
    processName: process,
    ...namespaceEntity(namespace),
    initiator: tag(`${LABEL}creator-preferred-username`) ?? tag(`${LABEL}creator-email`) ?? tag(`${LABEL}creator`),
    parameters: parametersOf(objectAt(spec.arguments).parameters),
    labels: labelsOf({ cron, resubmittedFrom: tag(`${LABEL}resubmitted-from-workflow`) }),
    context: { workflow: name },
  };
}

/** The controller gives each pod what is left of the deadline in whole seconds, so it can strike one early. */
function isPastDeadline(spec: JsonObject, startedAt: string | undefined, endedAt: string): boolean {
  return Date.parse(endedAt) - Date.parse(startedAt ?? '') >= (Number(textAt(spec.activeDeadlineSeconds)) - 1) * 1000;
}

export function workflowEvents(workflow: JsonObject): ReportedEvent[] {
  const metadata = metadataOf(workflow);
  const status = objectAt(workflow.status);
  // The stored spec is the workflow's own, merged over its WorkflowTemplate's.
  const spec = { ...objectAt(workflow.spec), ...objectAt(status.storedWorkflowTemplateSpec) };
  const labelled = metadata.tag(`${LABEL}completed`) === 'true' ? metadata.tag(`${LABEL}phase`) : undefined;
  const phase = wordAt(status, 'phase', PHASES) ?? wordAt({ phase: labelled }, 'phase', PHASES);
  const [startedAt, finishedAt] = [timeAt(status, 'startedAt'), timeAt(status, 'finishedAt')];
  const nodes = nodesOf(status, metadata.name);
  const starts = [metadata.createdAt, startedAt, ...nodes.map((node) => node.startedAt)];
  const { first, last: lastAt } = spanOf([...starts, finishedAt, ...nodes.map((node) => node.finishedAt)]);
  if (first === undefined || lastAt === undefined)
    throw new Unreadable('It holds no time: no metadata.creationTimestamp, status.startedAt or status.finishedAt.');
  const failed = phase === 'Failed' || phase === 'Error';
  if (finishedAt && !failed && phase !== 'Succeeded' && phase !== 'Running')
    throw new Unreadable('It has a status.finishedAt, but no status.phase that says how it ended.');

  const message = textAt(status.message)?.trim() ?? '';
  const shutdown = textAt(objectAt(workflow.spec).shutdown) ?? textAt(spec.shutdown);
  // Early versions terminate a workflow by giving it no time.
  const stopped = shutdown !== undefined || SHUTDOWN.test(message) || spec.activeDeadlineSeconds === 0;
  const root = nodes.find((node) => node.path.length === 0 && hasFailed(node));
  if (root && failed) root.message ??= message || undefined;
  const templateOf = templatesOf(spec, status);
  const outcomes = new Outcomes(nodes, handledFailures(nodes, templateOf), stopped);
  const found = failed ? outcomes.firstCause(nodes.filter(({ holder }) => !holder)) : undefined;
  const cancelled = stopped && (!found || outcomes.statusOf(found) === 'Cancelled' || outcomes.handled.has(found));
  const cause = cancelled ? undefined : found;

  const run = runKey('argo', metadata, metadata.createdAt ?? startedAt);
  const began = startedAt !== undefined && phase !== 'Pending';
  const events: ReportedEvent[] = [
    { run, type: began ? 'RunStarted' : 'RunDescribed', at: startedAt ?? first, ...descriptionOf(metadata, spec) },
    ...nodes.flatMap((node) => [...nodeEvents(node, { run, lastAt, outcomes, templateOf, cause })]),
  ];
  if (!failed && phase !== 'Succeeded') return events;

  const at = finishedAt ?? lastAt;
  const timedOut = DEADLINE.test(cause?.message ?? message) && isPastDeadline(spec, startedAt, cause?.finishedAt ?? at);
  const failure: EndedRunStatus = cancelled ? 'Cancelled' : timedOut ? 'Timeout' : 'Failed';
  const reason = failed && !cause ? reasonIn(message || undefined) : undefined;
  // With no step of its own, the workflow's failure would be put down to one that it had got past.
  const isOwnFault = failed && !cancelled && !cause && nodes.some(hasFailed);
  if (isOwnFault) {
    const own = { step: OWN_STEP, title: 'workflow', attempt: attemptAt(at), uncounted: true };
    events.push({ run, ...own, type: 'StepFinished', at, status: 'Failed', message: reason });
  }
  events.push({
    run,
    type: 'RunFinished',
    at,
    status: failed ? failure : 'Completed',
    message: reason,
    cause: isOwnFault ? OWN_STEP : cause && stepIdOf(cause),
    // Where a start lies after the finish, the clocks disagree: it was not taken up again.
    resumable: events.every(({ type, at: own }) => type === 'StepFinished' || own <= at),
  });
  return events;
}
