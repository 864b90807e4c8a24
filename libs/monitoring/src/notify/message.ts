import type { Category } from '#evidence/category';
import { shorten } from '#evidence/clean';
import { isoTime } from '#operations/duration';
import { jsonBytes } from '#operations/json';
import type { Waiting } from '#runs/diagnosis/steps';
import { runRow } from '#runs/run-row';
import type { RunRow } from '#runs/run-row';
import type { RunServices } from '#runs/run-services';
import { failureOf } from '#runs/state/failure';
import { runStatus } from '#runs/state/progress';
import { describe } from '#runs/state/run-state';
import type { Notice } from './ledger.js';
import { approvalsOf } from './subjects.js';

const NAME_LENGTH = 100;
const APPROVERS_BYTES = 2000;

interface About {
  notification: string;
  url: string;
  run: Omit<RunRow, 'failure'>;
}

interface Incident {
  fingerprint: string;
  category: Category;
  element: string | null;
  message: string | null;
}

/** The body of a webhook. */
export type Message = { timestamp: string } & (
  | { type: 'incident.opened'; data: About & { incident: Incident } }
  | { type: 'approval.requested'; data: About & { approval: Waiting } }
);

/** From the run as it is now. Undefined where there is nothing left to say: it was decided, or the run is gone. */
export async function messageFor(
  notice: Notice,
  notification: string,
  baseUrl: string,
  services: RunServices,
): Promise<Message | undefined> {
  const run = await services.runs.load(notice.run);
  const attempt = run.attempts.get(notice.attempt);
  if (!attempt) return undefined;
  const { process, entity, initiator, source } = describe(run, attempt.number);
  const { failure: _failure, ...row } = runRow({
    uuid: run.uuid,
    status: runStatus(attempt),
    process,
    entity: services.catalog.of('Entity').withUuid(entity ?? ''),
    initiator,
    source,
    attempt: attempt.number,
    startedAt: attempt.startedAt,
    finishedAt: attempt.finish?.at,
    failure: null,
  });
  const about = { notification, url: `${baseUrl}/#/runs/${run.uuid}`, run: row };
  const timestamp = isoTime(notice.at);
  if (notice.occasion === 'approval') {
    const wait = attempt.number === run.latestAttempt && approvalsOf(run, attempt, services).get(notice.key);
    if (!wait) return undefined;
    const from = jsonBytes(wait.from ?? null) < APPROVERS_BYTES ? wait.from : undefined;
    const approval = { ...wait, element: shorten(wait.element!, NAME_LENGTH), from };
    return { type: 'approval.requested', timestamp, data: { ...about, approval } };
  }
  const failure = failureOf(run, attempt);
  if (!failure) return undefined;
  const { fingerprint, category, element, message } = failure;
  const incident = { fingerprint, category, element: element && shorten(element, NAME_LENGTH), message };
  return { type: 'incident.opened', timestamp, data: { ...about, incident } };
}
