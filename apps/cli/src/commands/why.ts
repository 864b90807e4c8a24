import { existsSync } from 'node:fs';
import { formatDuration } from '#operations/duration';
import type { FailureReason } from '#runs/diagnosis/diagnose';
import type { FittedDiagnosis } from '#runs/diagnosis/fit-diagnosis';
import type { StepRow } from '#runs/diagnosis/steps';
import type { RunMark } from '#runs/history/history';
import type { Rerun } from '#runs/history/rerun';
import type { RowsAnswer } from '#runs/query/list-process-runs';
import { FAILED_RUN_STATUSES } from '#runs/statuses';
import { withCalls } from '../connect.js';
import type { Call } from '../connect.js';
import { RUN_FILES } from '../read-files.js';
import type { Settings } from '../settings.js';
import { clock, localZone, numbered, paint, paintStatus, plural, print, printJson, table } from '../terminal.js';

interface Options {
  attempt?: number;
  asOf?: string;
  json?: boolean;
}

async function latestFailure(call: Call): Promise<string> {
  const { items } = await call<RowsAnswer>('list_process_runs', { body: { status: FAILED_RUN_STATUSES, limit: 1 } });
  if (!items[0]) throw new Error('No run has failed. runlens runs lists them all.');
  return items[0].uuid;
}

/** A run's key may be the name of any file, so only a path or a run file's name counts as one. */
function isFile(reference: string): boolean {
  return reference === '-' || ((RUN_FILES.test(reference) || reference.includes('/')) && existsSync(reference));
}

function section(title: string, lines: string[]): string[] {
  return lines.length > 0 ? ['', paint('bold', title), ...lines.map((line) => `  ${line}`.trimEnd())] : [];
}

function factsOf(run: FittedDiagnosis): string[][] {
  const zone = localZone();
  const { failureReason: failure } = run;
  const pairs = (values: object | null): string =>
    Object.entries(values ?? {})
      .map(([name, value]) => `${name}=${typeof value === 'string' ? value : JSON.stringify(value)}`)
      .join(' ');
  const facts = {
    run: run.uuid,
    started: run.startedAt && `${clock(zone)(run.startedAt)} (${zone})${run.initiator ? ` by ${run.initiator}` : ''}`,
    team: run.team,
    labels: pairs(run.labels),
    with: pairs(run.parameters),
    failure:
      failure &&
      [
        failure.fingerprint,
        failure.category !== 'unknown' && failure.category,
        failure.exitCode !== null && `exit code ${failure.exitCode}`,
      ]
        .filter(Boolean)
        .join(', '),
    'first error': failure?.firstError,
    link: run.url,
  };
  return Object.entries(facts).flatMap(([name, value]) => (value ? [[paint('dim', name), value]] : []));
}

function evidenceOf({ evidence, message, finalMessage }: FailureReason): string[] {
  return [
    ...section('Reported', finalMessage?.includes('\n') ? finalMessage.split('\n') : []),
    ...section('Evidence', numbered(evidence, message)),
  ];
}

function rerunLines({ safe, safeFromStart, worthwhile, reasons, repeats }: Rerun, source: string | null): string[] {
  const wrapped = source === 'exec' && safe === 'unknown';
  return [
    `safe: ${safe}. ${wrapped ? 'Runlens only recorded this command, so what it changes is not known.' : reasons.safe}`,
    ...(safeFromStart === safe ? [] : [`safe from the start: ${safeFromStart}`]),
    ...(repeats ?? []).map(({ element, on }) => `  a ${on} sends ${element} again`),
    `worthwhile: ${worthwhile}. ${reasons.worthwhile}`,
  ];
}

function pastOf({ uuid, source, history, rerun }: FittedDiagnosis): string[] {
  const time = clock(localZone());
  const { occurrences = 0, entities = 0, lastSuccess, passedIn } = history ?? {};
  const spread = entities > 1 ? ` on ${entities} entities` : '';
  const named = (mark: RunMark): string => (mark.uuid === uuid ? `attempt ${mark.attempt}` : mark.uuid.slice(0, 8));
  const shown = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value));
  return [
    ...section('History', [
      ...(history
        ? [`${history.kind}: ${plural(occurrences, 'time')}${spread} since ${time(history.firstSeenAt)}`]
        : []),
      ...(passedIn ? [`passed with the same inputs in ${named(passedIn)}`] : []),
      ...(lastSuccess
        ? [`last success ${named(lastSuccess)}${lastSuccess.finishedAt ? ` at ${time(lastSuccess.finishedAt)}` : ''}`]
        : []),
      ...(lastSuccess?.differs ?? []).map(({ field, was, now }) => `  ${field}: ${shown(was)} → ${shown(now)}`),
    ]),
    ...section('Rerun', rerun ? rerunLines(rerun, source) : []),
  ];
}

function stepCells({ status, element, attempts, startedAt, finishedAt, keptFrom }: StepRow): string[] {
  const took = Date.parse(finishedAt ?? '') - Date.parse(startedAt ?? '');
  return [
    paintStatus(status),
    took >= 0 ? formatDuration(took) : '-',
    element + (attempts > 1 ? ` (${attempts} attempts)` : '') + (keptFrom ? ` (kept from attempt ${keptFrom})` : ''),
  ];
}

export async function why(
  settings: Settings,
  { attempt, asOf, json }: Options,
  reference: string | undefined,
): Promise<void> {
  const run =
    reference !== undefined && isFile(reference)
      ? await (await import('./why-file.js')).diagnoseFile(reference, { attempt, asOf })
      : await withCalls(settings, async (call) =>
          call<FittedDiagnosis>('get_process_run', {
            run_uuid: reference ?? (await latestFailure(call)),
            attempt,
            asOf,
          }),
        );
  if (json) return printJson(run);
  const hidden = Number(run.omitted?.steps ?? 0);
  print(
    paint('bold', run.summary),
    ...(asOf
      ? [`This is how it stood ${run.asOf ? `at ${clock(localZone())(run.asOf)}` : `after event ${asOf}`}.`]
      : []),
    '',
    ...(await table(undefined, factsOf(run))),
    ...(run.failureReason ? evidenceOf(run.failureReason) : []),
    ...pastOf(run),
    ...section(
      'Waiting on',
      run.waitingOn.map(
        ({ kind, element, from, until }) =>
          `${element ?? 'The run'}: ${kind}${from ? ` from ${JSON.stringify(from)}` : ''}${until ? ` until ${until}` : ''}`,
      ),
    ),
    ...section('Steps', [
      ...(await table(undefined, run.steps.map(stepCells))),
      ...(hidden > 0 ? [`${plural(hidden, 'step')} not shown`] : []),
    ]),
    ...section(
      'Other attempts',
      (run.otherAttempts ?? []).map((other) => `#${other.attempt} ${paintStatus(other.status)} ${other.failure ?? ''}`),
    ),
    ...section(
      'Not known',
      run.unknown.map(
        ({ fact, element, reason }) =>
          `${fact}${element && element !== run.failureReason?.element ? ` of ${element}` : ''}: ${reason}`,
      ),
    ),
  );
}
