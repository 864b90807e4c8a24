import { isQuoted } from '#evidence/cause';
import { shorten } from '#evidence/clean';
import { scoreLine } from '#evidence/line-kinds';
import type { Passage } from '#evidence/passages';
import { jsonBytes } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { fits } from '#operations/paging';
import { briefly } from '../history/differences.js';
import { isStepFailure } from '../statuses.js';
import type { Diagnosis, FailureReason } from './diagnose.js';
import type { StepRow } from './steps.js';

/** What was left out, by field, and how to get it. */
export type Omitted = Record<string, number | string>;
export type FittedDiagnosis = Diagnosis & { omitted?: Omitted };

interface Allowance {
  rows: number;
  values: number;
  valueLength: number;
  tailLines: number;
  /** Lines kept on each side of the most telling one; Infinity keeps all the evidence. */
  context: number;
}

const DEFAULT_BYTES = 24_000;
const USUAL: Allowance = { rows: 25, values: 40, valueLength: 500, tailLines: 20, context: Infinity };
/** The cause goes last. */
const TIGHTER: Allowance[] = [
  { ...USUAL, rows: 10, values: 15, valueLength: 200 },
  { ...USUAL, rows: 3, values: 5, valueLength: 200, tailLines: 5 },
  { ...USUAL, rows: 1, values: 0, valueLength: 200, tailLines: 0 },
  { rows: 1, values: 0, valueLength: 200, tailLines: 0, context: 2 },
  { rows: 0, values: 0, valueLength: 100, tailLines: 0, context: 0 },
];

function importance({ status, attempts, element }: StepRow, failed: string | null | undefined): number {
  if (element === failed) return 0;
  if (isStepFailure(status)) return 1;
  if (status === 'Success' || status === 'Skipped') return attempts > 1 ? 3 : 5;
  return status === 'Cancelled' || status === 'Created' ? 4 : 2;
}

function stepsThatMatter(steps: StepRow[], count: number, failed: string | null | undefined): StepRow[] {
  if (steps.length <= count) return steps;
  const ranked = steps.toSorted((a, b) => importance(a, failed) - importance(b, failed));
  const kept = new Set(ranked.slice(0, count).filter((step) => importance(step, failed) < 5 || count > USUAL.rows));
  return steps.filter((step) => kept.has(step));
}

function aroundCause({ evidence, message }: FailureReason, context: number): Passage[] {
  if (context === Infinity) return evidence;
  const worth = (line: string): number => (isQuoted(line, message) ? Infinity : scoreLine(line));
  const [best] = evidence
    .flatMap((passage) => passage.lines.map((line, i) => ({ passage, i, worth: worth(line) })))
    .toSorted((a, b) => Number(b.worth > a.worth) - Number(a.worth > b.worth));
  if (!best) return [];
  const first = Math.max(0, best.i - context);
  return [{ startLine: best.passage.startLine + first, lines: best.passage.lines.slice(first, best.i + context + 1) }];
}

function cut(whole: Diagnosis, { rows, values, valueLength, tailLines, context }: Allowance): FittedDiagnosis {
  const omitted: Omitted = {};
  const count = (field: string, left: number): void => {
    if (left > 0) omitted[field] = Number(omitted[field] ?? 0) + left;
  };
  const some = <Item>(field: string, all: Item[], kept: Item[] = all.slice(0, rows)): Item[] => {
    count(field, all.length - kept.length);
    return kept;
  };
  const brief = <Value>(value: Value): Value | string => {
    const text = typeof value === 'string' ? value : (JSON.stringify(value) ?? '');
    count('characters', text.length - valueLength);
    return text.length > valueLength ? shorten(text, valueLength) : value;
  };
  const briefValues = (field: string, object: JsonObject): JsonObject => {
    const entries = Object.entries(object);
    return Object.fromEntries(
      some(field, entries, entries.slice(0, values)).map(([name, value]) => [brief(name), brief(value)]),
    );
  };
  const briefReason = (reason: FailureReason): FailureReason => {
    const evidence = aroundCause(reason, context);
    some(
      'evidenceLines',
      reason.evidence.flatMap(({ lines }) => lines),
      evidence.flatMap(({ lines }) => lines),
    );
    const logTail = some(
      'logTail',
      reason.logTail,
      reason.logTail.slice(Math.max(0, reason.logTail.length - tailLines)),
    );
    return { ...reason, finalMessage: reason.finalMessage && brief(reason.finalMessage), evidence, logTail };
  };

  const { history, rerun } = whole;
  const few = Math.ceil(rows * 0.4);
  const lastSuccess = history?.lastSuccess && {
    ...history.lastSuccess,
    differs: some('differs', history.lastSuccess.differs, history.lastSuccess.differs.slice(0, few)).map((one) =>
      briefly(one, valueLength / 4),
    ),
  };

  const fitted: Diagnosis = {
    ...whole,
    history: history && { ...history, lastSuccess: lastSuccess ?? null },
    rerun: rerun && { ...rerun, repeats: rerun.repeats && some('repeats', rerun.repeats, rerun.repeats.slice(0, few)) },
    failureReason: whole.failureReason && briefReason(whole.failureReason),
    unknown: some('unknown', whole.unknown),
    activeElements: some('activeElements', whole.activeElements),
    waitingOn: some('waitingOn', whole.waitingOn).map((wait) =>
      wait.from ? { ...wait, from: brief(wait.from) } : wait,
    ),
    steps: some('steps', whole.steps, stepsThatMatter(whole.steps, rows, whole.failureReason?.element)),
    otherAttempts: whole.otherAttempts && some('otherAttempts', whole.otherAttempts),
    parameters: whole.parameters && briefValues('parameters', whole.parameters),
    context: whole.context && briefValues('context', whole.context),
    labels: briefValues('labels', whole.labels),
    url: whole.url && jsonBytes(whole.url) > 4 * valueLength ? brief(whole.url) : whole.url,
    next: some('next', whole.next),
  };
  if (Object.keys(omitted).length === 0) return fitted;
  return { ...fitted, omitted: { ...omitted, how: 'Raise maxBytes, or use get_run_events and get_run_log.' } };
}

/** By default a large run shows only what matters. A budget above the default buys more of it. */
export function fitDiagnosis(whole: Diagnosis, maxBytes: number): FittedDiagnosis | Partial<FittedDiagnosis> {
  const wider: Allowance[] = [];
  for (let scale = maxBytes > DEFAULT_BYTES ? 2048 : 1; scale > 1; scale /= 2) {
    wider.push({
      ...USUAL,
      rows: USUAL.rows * scale,
      values: USUAL.values * scale,
      valueLength: USUAL.valueLength * scale,
    });
  }
  for (const allowance of [...wider, USUAL, ...TIGHTER]) {
    const fitted = cut(whole, allowance);
    if (fits(fitted, maxBytes)) return fitted;
  }
  const bare = cut({ ...whole, history: null, rerun: null }, TIGHTER.at(-1)!);
  const pastless = {
    ...bare,
    history: undefined,
    rerun: undefined,
    omitted: { ...bare.omitted, history: 1, rerun: 1, how: 'Raise maxBytes.' },
  };
  if (fits(pastless, maxBytes)) return pastless;
  const { uuid, status, summary } = whole;
  const brief = shorten(summary, Math.max(40, Math.floor(maxBytes / 6)));
  return { uuid, status, summary: brief, omitted: { how: 'All else is left out. Raise maxBytes.' } };
}
