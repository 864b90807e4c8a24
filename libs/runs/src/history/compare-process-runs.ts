import { cleanLine, linesOf, shorten } from '#evidence/clean';
import { TELLING, TROUBLE, scoreLine, shapeOf } from '#evidence/line-kinds';
import { Redactor } from '#evidence/redactor';
import { Optional, integer, text } from '#operations/fields';
import type { JsonObject } from '#operations/json';
import type { Operation } from '#operations/operation';
import { fitRows, fits } from '#operations/paging';
import { Refusal } from '#operations/refusal';
import { RunInput, attemptOf } from '../diagnosis/run-input.js';
import { stepsInOrder } from '../diagnosis/steps.js';
import { PLAN_STREAM } from '../engine-events.js';
import { chooseLog } from '../logs/choose-log.js';
import { EARLIER_RUNS_EXPIRED } from '../retention/notices.js';
import type { RunServices } from '../run-services.js';
import { withKeptSteps } from '../state/kept-steps.js';
import { durationOf, elementNames, runStatus, stepStatus, tellingTry, triesOf } from '../state/progress.js';
import { describe } from '../state/run-state.js';
import { findRun } from '../visibility.js';
import { baselineLogOf } from './baseline-log.js';
import { briefly, differencesIn, inputDifferences } from './differences.js';
import type { Difference, Side } from './differences.js';
import { sideAt } from './history.js';
import { lineageOf } from './lineage.js';

const USUAL_ROWS = 30;
const USUAL_BYTES = 24_000;
const MAX_SHAPES = 500_000;
/** A step's time counts as changed where it differs by both of these. */
const NOTABLE = { ratio: 1.5, ms: 1000 };

class CompareInput extends RunInput {
  @Optional(text(), 'By default the last success of the same process and entity.') baseline_run_uuid?: string;
  @Optional(integer(1)) baselineAttempt?: number;
  @Optional(text(1100), 'Whose logs to compare; by default the failed step.') element?: string;
}

interface StepFacts {
  status: string;
  attempts: number;
  durationMs: number | null;
  keptFrom?: number;
}

interface NewLine {
  line: number;
  text: string;
}

interface Head {
  uuid: string;
  attempt: number;
  process: string | null;
  status: string;
  durationMs: number | null;
}

export interface Comparison {
  run: Head;
  baseline: Head;
  inputs: Difference[];
  definition: Difference[];
  steps: { element: string; was: StepFacts | null; now: StepFacts | null }[];
  unchangedSteps: number;
  logElement: string | null;
  newLogLines: NewLine[] | null;
  unknown: { fact: string; reason: string }[];
  omitted?: Record<string, number | string>;
}

function headOf({ run, attempt }: Side): Head {
  const { number, startedAt, finish } = attempt;
  return {
    uuid: run.uuid,
    attempt: number,
    process: describe(run).process ?? null,
    status: runStatus(attempt),
    durationMs: durationOf(startedAt, finish?.at),
  };
}

function stepsOf(side: Side): Map<string, StepFacts> {
  const { attempt, keptFrom } = withKeptSteps(side.run, side.attempt);
  const nameOf = elementNames(attempt);
  return new Map(
    stepsInOrder(attempt).map((step) => {
      const { number: attempts, finish } = tellingTry(step);
      return [
        nameOf(step),
        {
          status: stepStatus(attempt, step),
          attempts,
          durationMs: durationOf(triesOf(step)[0]!.startedAt, finish?.at),
          ...(keptFrom.has(step.id) && { keptFrom: keptFrom.get(step.id) }),
        },
      ];
    }),
  );
}

/** Those whose status changed come first. */
function changedSteps(baseline: Side, side: Side): { changed: Comparison['steps']; same: number } {
  const [old, own] = [stepsOf(baseline), stepsOf(side)];
  const all = [...new Set([...own.keys(), ...old.keys()])].map((element) => {
    const [was = null, now = null] = [old.get(element), own.get(element)];
    const [least = NaN, most = NaN] = [was?.durationMs ?? NaN, now?.durationMs ?? NaN].toSorted((a, b) => a - b);
    const slower = most > least * NOTABLE.ratio && most - least >= NOTABLE.ms;
    const rank =
      was && now && was.status !== now.status
        ? 0
        : !was || !now
          ? 1
          : slower || was.attempts !== now.attempts
            ? 2
            : Infinity;
    return { rank, row: { element, was, now } };
  });
  const changed = all.filter(({ rank }) => rank < Infinity).toSorted((a, b) => a.rank - b.rank);
  return { changed: changed.map(({ row }) => row), same: all.length - changed.length };
}

async function definitionDifferences(baseline: Side, side: Side, { log }: RunServices): Promise<Difference[]> {
  const versions = [baseline, side].flatMap(({ attempt }) => attempt.executed?.plan ?? []);
  if (new Set(versions).size < 2) return [];
  const byKey = (items: JsonObject[], key: string): JsonObject =>
    Object.fromEntries(items.map((item) => [String(item[key]), item]));
  const [was, now] = await Promise.all(
    versions.map(async (version) => {
      const [event] = await log.read(PLAN_STREAM + version);
      // A recording may have come without its definitions.
      if (!event) return undefined;
      const { process, actions } = event.data as { process: { elements: JsonObject[] }; actions: JsonObject[] };
      return { ...process, elements: byKey(process.elements, 'id'), actions: byKey(actions, 'slug') };
    }),
  );
  return was && now ? differencesIn(was, now) : differencesIn({ version: versions[0] }, { version: versions[1] });
}

async function eachLine(
  { run }: Side,
  stream: string,
  { logs, runs }: RunServices,
  visit: (text: string) => void,
): Promise<void> {
  for (const segment of await logs.segments(await logs.load(stream), new Redactor(runs.secretsOf(run)), true)) {
    for (const raw of linesOf(await segment.text())) visit(cleanLine(raw));
  }
}

/** The lines whose shape the baseline's log lacks: the first that tell of trouble, and then the last of the others. */
async function newLinesOf(
  baseline: Side,
  side: Side,
  element: string | undefined,
  most: number,
  services: RunServices,
): Promise<{ element: string; total: number; lines: NewLine[] } | null> {
  const chosen = chooseLog(side.run, side.attempt, element);
  const old = chosen && baselineLogOf(baseline, side, chosen.step);
  if (!old || side.run.removed?.logs.has(chosen.stream)) return null;
  const known = new Set<string>(['']);
  await eachLine(baseline, old, services, (own) => known.size < MAX_SHAPES && known.add(shapeOf(own)));
  const telling: NewLine[] = [];
  let [others, line, total]: [NewLine[], number, number] = [[], 0, 0];
  await eachLine(side, chosen.stream, services, (own) => {
    line++;
    const shape = shapeOf(own);
    if (known.has(shape)) return;
    if (known.size < 2 * MAX_SHAPES) known.add(shape);
    total++;
    const found = { line, text: shorten(own, 300) };
    if (telling.length < most && TROUBLE.test(found.text) && scoreLine(own) >= TELLING) telling.push(found);
    else if (others.push(found) > 2 * most) others = others.slice(-most);
  });
  return { element: chosen.element, total, lines: [...telling, ...others.toReversed()] };
}

async function lastSuccessBefore({ run, attempt }: Side, services: RunServices): Promise<Side> {
  const id = services.index.rowOf(run.uuid, attempt);
  const { lastSuccess } = id === undefined ? {} : lineageOf(services.index, id);
  if (lastSuccess !== undefined) return sideAt(services, lastSuccess);
  const { words, columns } = services.index.table;
  const isCut = id !== undefined && services.expired.hasAnyOf(words.scope.words[columns.scope[id]!]!);
  throw new Refusal(
    404,
    'NO_BASELINE',
    `No success of this process on this entity came before it.${isCut ? ` ${EARLIER_RUNS_EXPIRED}` : ''}`,
    'Name a run with baseline_run_uuid.',
  );
}

export const compareProcessRuns: Operation<CompareInput, RunServices> = {
  name: 'compare_process_runs',
  description:
    'What differs between a run and a baseline, by default its last success: inputs, definition, steps, durations and new log lines.',
  kind: 'read',
  collection: 'diagnose',
  route: { method: 'GET', path: '/process-runs/:run_uuid/comparison' },
  input: CompareInput,
  async handle(
    { run_uuid: reference, attempt, baseline_run_uuid: other, baselineAttempt, element, maxBytes },
    caller,
    services,
  ) {
    const run = await findRun(reference, caller, services);
    const side = { run, attempt: attemptOf(run, attempt) };
    const named = other === undefined ? baselineAttempt && run : await findRun(other, caller, services);
    const baseline = named
      ? { run: named, attempt: attemptOf(named, baselineAttempt) }
      : await lastSuccessBefore(side, services);

    const most = Math.ceil(USUAL_ROWS * Math.max(1, maxBytes / USUAL_BYTES));
    const inputs = inputDifferences(baseline, side, services);
    const definition = await definitionDifferences(baseline, side, services);
    const { changed: steps, same } = changedSteps(baseline, side);
    const log = await newLinesOf(baseline, side, element, most, services);
    const fate = [run, baseline.run].some(({ removed }) => removed?.logs.size) && 'expired or been purged';
    const brief = (differences: Difference[], rows: number): Difference[] =>
      differences.slice(0, rows).map((one) => briefly(one, Math.max(40, maxBytes / 120)));
    const answerWith = (rows: number): Comparison => {
      const totals = {
        inputs: inputs.length,
        definition: definition.length,
        steps: steps.length,
        newLogLines: log?.total ?? 0,
      };
      const omitted = Object.entries(totals).flatMap(([field, total]) =>
        total > rows ? [[field, total - rows] as const] : [],
      );
      return {
        run: headOf(side),
        baseline: headOf(baseline),
        inputs: brief(inputs, rows),
        definition: brief(definition, rows),
        steps: steps.slice(0, rows),
        unchangedSteps: same,
        logElement: log?.element ?? null,
        newLogLines: log && log.lines.slice(0, rows).toSorted((a, b) => a.line - b.line),
        unknown: log
          ? []
          : [
              {
                fact: 'log',
                reason: `One of the two runs has no log for this step${fate ? `, or it has ${fate}` : ''}.`,
              },
            ],
        ...(omitted.length > 0 && { omitted: { ...Object.fromEntries(omitted), how: 'Raise maxBytes.' } }),
      };
    };
    const answer = fitRows(most, maxBytes, answerWith);
    return fits(answer, maxBytes) ? answer : answerWith(0);
  },
};
