import { shorten } from '#evidence/clean';
import { quote } from '#operations/refusal';
import type { Description, ReportedEvent } from '#runs/events';
import type { EndedRunStatus } from '#runs/statuses';
import { repositoryEntity } from '../fields.js';
import { Unreadable } from '../source-file.js';
import type { Job, Run } from './documents.js';

export const RUN_VERDICTS = new Map<string | undefined, { status: EndedRunStatus; message?: string }>([
  ['success', { status: 'Completed' }],
  ['neutral', { status: 'Completed' }],
  ['failure', { status: 'Failed' }],
  ['startup_failure', { status: 'Failed', message: 'GitHub could not start the workflow (startup_failure).' }],
  ['timed_out', { status: 'Timeout' }],
  ['cancelled', { status: 'Cancelled' }],
  ['skipped', { status: 'Cancelled', message: 'GitHub skipped the run.' }],
  ['stale', { status: 'Cancelled', message: 'GitHub marked the run as stale.' }],
]);
const QUEUED = new Set<string | undefined>(['queued', 'requested', 'pending']);

export function envelopeOf({ host, runId, runAttempt }: Run | Job): { run: string; runAttempt: number } {
  return { run: `${host}/runs/${runId}`, runAttempt };
}

export function descriptionOf({ repository, commit, branch }: Run | Job): Description {
  return {
    source: 'github',
    ...repositoryEntity(repository),
    labels: { ...(commit && { commit }), ...(branch && { branch }) },
  };
}

/** A run's `name` follows the workflow's `run-name`, which may differ every time. The file's name stays the same. */
function processOf({ path, workflowName }: Run): { process: string; processName: string } {
  const file = path
    ?.replace(/@.*/, '')
    .split('/')
    .at(-1)
    ?.replace(/\.ya?ml$/i, '');
  const process = shorten(file || workflowName || 'workflow', 200);
  return { process, processName: shorten(workflowName ?? process, 200) };
}

export function runEvents(run: Run): ReportedEvent[] {
  const { status, conclusion, event, title } = run;
  const description = descriptionOf(run);
  const envelope = { ...envelopeOf(run), at: run.startedAt ?? run.createdAt };
  const held = conclusion === 'action_required';
  const opening: ReportedEvent = {
    ...envelope,
    type: QUEUED.has(status) || held ? 'RunDescribed' : 'RunStarted',
    ...description,
    ...processOf(run),
    initiator: run.actor,
    url: run.url,
    labels: { ...description.labels, ...(event && { event }) },
    context: title === undefined ? undefined : { title },
  };
  if (held) return [opening, { ...envelope, type: 'ApprovalRequested', step: 'approval to run' }];
  if (status !== 'completed') return [opening];
  const verdict = RUN_VERDICTS.get(conclusion);
  if (!verdict)
    throw new Unreadable(`Run ${run.runId} is completed with the conclusion ${quote(conclusion)}, which is not known.`);
  if (!run.completedAt) throw new Unreadable(`Run ${run.runId} is completed but has no updated_at.`);
  return [opening, { ...envelope, type: 'RunFinished', at: run.completedAt, ...verdict }];
}
