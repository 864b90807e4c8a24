import { Optional, Required, integer, oneOf, text } from '#operations/fields';
import type { Operation } from '#operations/operation';
import { Budgeted } from '#operations/paging';
import type { RunServices } from '../run-services.js';
import { conditionsOf } from '../state/progress.js';
import type { RunState } from '../state/run-state.js';
import { findRunUuid } from '../visibility.js';
import { RUN_REFERENCE, attemptOf } from './run-input.js';
import { standingOf } from './standing.js';
import type { Standing } from './standing.js';

class WaitInput extends Budgeted {
  @Required(text(), RUN_REFERENCE) run_uuid!: string;
  @Optional(integer(0, 45), '', 30) timeoutSeconds!: number;
  @Optional(oneOf(['attention', 'end']), 'attention: it ends, is paused or needs a person.', 'attention')
  until!: string;
  @Optional(integer(0), 'Wait instead for any event after this lastEvent.') afterEvent?: number;
}

export type WaitAnswer = Standing & { timedOut: boolean };

type Wait = Pick<WaitInput, 'timeoutSeconds' | 'until' | 'afterEvent'>;

function isReached(run: RunState, { until, afterEvent }: Wait): boolean {
  const attempt = attemptOf(run);
  if (attempt.finish) return true;
  if (afterEvent !== undefined) return run.revision > afterEvent;
  if (until === 'end') return false;
  return Boolean(attempt.executed?.paused) || conditionsOf(attempt).some((condition) => condition !== 'retrying');
}

function waitFor(uuid: string, input: Wait, { index: { watchers }, runs }: RunServices): Promise<RunState> {
  return watchers.until(
    uuid,
    input.timeoutSeconds,
    () => runs.latest(uuid),
    (run) => isReached(run, input),
  );
}

export async function waitForEnd(uuid: string, timeoutSeconds: number, services: RunServices): Promise<void> {
  await waitFor(uuid, { timeoutSeconds, until: 'end' }, services);
}

export const waitProcessRun: Operation<WaitInput, RunServices> = {
  name: 'wait_process_run',
  description: 'Wait up to 45 s for a run to end or need a person, and tell how it stands. If timedOut, call again.',
  kind: 'read',
  collection: 'diagnose',
  route: { method: 'GET', path: '/process-runs/:run_uuid/wait' },
  input: WaitInput,
  async handle(input, caller, services): Promise<WaitAnswer> {
    const run = await waitFor(findRunUuid(input.run_uuid, caller, services), input, services);
    // A right that was taken away during the wait counts.
    const now = caller.again();
    if (now.rights !== caller.rights) findRunUuid(run.uuid, now, services);
    return { timedOut: !isReached(run, input), ...(await standingOf(run, input.maxBytes, now, services)) };
  },
};
