import { isoTime } from '#operations/duration';
import { Optional, Required, flag, integer, oneOf, text } from '#operations/fields';
import type { Operation } from '#operations/operation';
import { OffsetPaged, pageOfAll } from '#operations/paging';
import type { Page } from '#operations/paging';
import { stepNamed } from '../logs/choose-log.js';
import type { RunServices } from '../run-services.js';
import { withKeptSteps } from '../state/kept-steps.js';
import { ancestorsOf, durationOf, elementNames, ordinalOf, stepStatus, triesOf } from '../state/progress.js';
import type { Attempt, Step, Try } from '../state/run-state.js';
import { STEP_STATUSES } from '../statuses.js';
import type { StepStatus } from '../statuses.js';
import { findRun } from '../visibility.js';
import { AS_OF, momentOf } from './moment.js';
import { RUN_REFERENCE } from './run-input.js';
import { stepRow, stepsInOrder } from './steps.js';
import type { StepRow } from './steps.js';

const LISTED_TRIES = 50;
const SPAN_BYTES = 100;

class StepsInput extends OffsetPaged {
  @Required(text(), RUN_REFERENCE) run_uuid!: string;
  @Optional(integer(1), 'By default the latest.') attempt?: number;
  @Optional(text(50), AS_OF) asOf?: string;
  @Optional(text(1100), 'Only this step.') element?: string;
  @Optional(text(), 'Only steps with this in their name, in any letter case.') search?: string;
  @Optional(oneOf(STEP_STATUSES)) status?: StepStatus;
  @Optional(flag, 'Only steps with a log of their own.', false) logged!: boolean;
}

export interface TryRow {
  attempt: number;
  status: StepStatus;
  /** Its first event, from which it may have been queued or have waited. */
  firstAt: string;
  startedAt: string | null;
  finishedAt: string | null;
  logged: boolean;
}

export interface TimedStep extends StepRow {
  parent?: string;
  /** How many steps hold it. */
  depth: number;
  durationMs: number | null;
  /** The last ones, oldest first. */
  tries: TryRow[];
}

export interface StepsAnswer extends Page<TimedStep> {
  /** The first and last time known of the attempt's own steps, whatever the filters. */
  span: { from: string; to: string } | null;
}

const hasLog = ({ logStartedAt }: Try): boolean => logStartedAt !== undefined;

function tryRow(attempt: Attempt, step: Step, own: Try): TryRow {
  return {
    attempt: ordinalOf(step, own),
    status: own.finish?.status ?? (own === step.latest && !attempt.finish ? stepStatus(attempt, step) : 'Unknown'),
    firstAt: isoTime(own.firstAt),
    startedAt: isoTime(own.startedAt),
    finishedAt: isoTime(own.finish?.at),
    logged: hasLog(own),
  };
}

function spanOf({ steps }: Attempt): StepsAnswer['span'] {
  let [from, to] = [Infinity, -Infinity];
  for (const { tries } of steps.values()) {
    for (const { firstAt, startedAt = firstAt, finish } of tries.values()) {
      from = Math.min(from, firstAt);
      to = Math.max(to, startedAt, finish?.at ?? firstAt);
    }
  }
  return steps.size > 0 ? { from: isoTime(from), to: isoTime(to) } : null;
}

export const getRunSteps: Operation<StepsInput, RunServices> = {
  name: 'get_run_steps',
  description: 'Every step of a run in the order they began, each with its tries and their times.',
  kind: 'read',
  collection: 'explore',
  route: { method: 'GET', path: '/process-runs/:run_uuid/steps' },
  input: StepsInput,
  async handle(input, caller, services): Promise<StepsAnswer> {
    const { run, attempt } = await momentOf(await findRun(input.run_uuid, caller, services), input, services);
    const { attempt: whole, keptFrom } = withKeptSteps(run, attempt);
    const [nameOf, search] = [elementNames(whole), input.search?.toLowerCase() ?? ''];
    const steps = (input.element === undefined ? stepsInOrder(whole) : [stepNamed(whole, input.element)]).filter(
      (step) =>
        nameOf(step).toLowerCase().includes(search) &&
        (!input.status || stepStatus(attempt, step) === input.status) &&
        (!input.logged || triesOf(step).some(hasLog)),
    );
    const { limit, offset, cursor, maxBytes } = input;
    const page = pageOfAll(steps, { limit, offset, cursor, maxBytes: maxBytes - SPAN_BYTES }, (step): TimedStep => {
      const [row, tries] = [stepRow(attempt, step, nameOf, keptFrom.get(step.id)), triesOf(step)];
      const ancestors = ancestorsOf(whole, step);
      return {
        ...row,
        parent: ancestors[0] && nameOf(ancestors[0]),
        depth: ancestors.length,
        durationMs: durationOf(tries[0]!.startedAt, Date.parse(row.finishedAt ?? '')),
        tries: tries.slice(-LISTED_TRIES).map((own) => tryRow(attempt, step, own)),
      };
    });
    return { ...page, span: spanOf(attempt) };
  },
};
