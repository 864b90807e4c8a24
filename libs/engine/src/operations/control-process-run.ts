import type { Defined } from '#catalog/definitions';
import type { Caller } from '#operations/caller';
import { Optional, Required, jsonObject, nested, oneOf, text } from '#operations/fields';
import type { JsonObject } from '#operations/json';
import type { Operation } from '#operations/operation';
import { DEFAULT_MAX_BYTES } from '#operations/paging';
import { Refusal, invalid } from '#operations/refusal';
import { CONTROLS } from '#runs/control/transitions';
import type { Control } from '#runs/control/transitions';
import { RUN_REFERENCE, attemptOf } from '#runs/diagnosis/run-input';
import { standingOf } from '#runs/diagnosis/standing';
import type { Standing } from '#runs/diagnosis/standing';
import { waitForEnd } from '#runs/diagnosis/wait-process-run';
import { describe } from '#runs/state/run-state';
import { findRun } from '#runs/visibility';
import { SETTLEMENTS } from '../decide/decide.js';
import type { EngineServices } from '../engine-services.js';
import { checkControl } from './start-subject.js';
import { unquoted } from './unquoted.js';

const SINCE = 'From waitingOn. With it, a later wait of that step is not answered.';
const ELEMENT = 'The step, where several wait.';
/** Longer than a command is given to end after SIGTERM. */
const STOP_WAIT_SECONDS = 5;

interface Controlled {
  uuid: string;
  process: Defined<'Process'>;
  entity: Defined<'Entity'>;
}

/** Does the work on a run that the caller may control, and tells how the run then stands. */
async function controlling(
  reference: string,
  caller: Caller,
  services: EngineServices,
  work: (run: Controlled) => Promise<unknown>,
): Promise<Standing> {
  const { catalog, follower, runs } = services;
  const run = await findRun(reference, caller, services);
  const { process = '', entity: entityUuid = '', source } = describe(run);
  if (!attemptOf(run).executed || run.imported) {
    throw new Refusal(
      409,
      'EXTERNAL_PROCESS',
      `Runlens only records this run; its source is ${source}.`,
      'Control it in the system that runs it.',
    );
  }
  const entity = catalog.of('Entity').withUuid(entityUuid)!;
  checkControl(entity, caller, 'Controlling a run');
  const processes = catalog.of('Process');
  const definition = processes.withKey(process) ?? processes.deleted(process).find(({ slug }) => slug === process)!;
  await work({ uuid: run.uuid, entity, process: definition }).finally(() => follower.catchUp());
  return standingOf(await runs.latest(run.uuid), DEFAULT_MAX_BYTES, caller, services);
}

class ControlBody {
  @Required(oneOf(CONTROLS)) action!: Control;
  @Optional(text(2000)) comment?: string;
  @Optional(text(), `To settle. ${ELEMENT}`) element?: string;
  @Optional(text(), `To settle. ${SINCE}`) since?: string;
  @Optional(oneOf(SETTLEMENTS), 'To settle. notApplied sends the effect again; failed leaves it unknown.')
  outcome?: (typeof SETTLEMENTS)[number];
  @Optional(unquoted(jsonObject), 'With applied: what store rules read as response.') response?: JsonObject;
}

class ControlInput {
  @Required(text(), RUN_REFERENCE) run_uuid!: string;
  @Required(unquoted(nested(ControlBody))) body!: ControlBody;
}

export const controlProcessRun: Operation<ControlInput, EngineServices> = {
  name: 'control_process_run',
  description:
    'Pause, resume or stop a run; retry it from the failed step or restart it from the beginning, as a new attempt; or settle a step whose effect is in doubt.',
  kind: 'execute',
  destructive: true,
  collection: 'operate',
  permission: 'control:processes',
  // Only the run knows which parts of these are secrets. Its events hold them, masked.
  unshown: ['response', 'comment'],
  route: { method: 'POST', path: '/process-runs/:run_uuid/control' },
  input: ControlInput,
  handle({ run_uuid: reference, body: { action, comment, element, since, outcome, response } }, caller, services) {
    if (action === 'settle' && !outcome)
      throw invalid('settle needs an outcome.', `Set body.outcome to one of ${SETTLEMENTS.join(', ')}.`);
    if (action !== 'settle' && (element ?? since ?? outcome ?? response)) {
      throw invalid(
        `${action} takes no element, since, outcome or response.`,
        'Leave them out: it applies to the whole run.',
      );
    }
    if (response && outcome !== 'applied')
      throw invalid(`${outcome} takes no response.`, 'Leave it out, or settle it as applied.');
    const { engine, starter, dispatcher } = services;
    const by = caller.user;
    return controlling(reference, caller, services, async ({ uuid, ...subject }) => {
      if (action === 'retry' || action === 'restart') return starter.again(action, uuid, subject, caller, comment);
      const { state } = await engine.submit(
        uuid,
        action === 'settle'
          ? {
              type: action,
              by,
              comment,
              element,
              since,
              outcome: outcome!,
              response,
              misfit: (own) => services.extensions.misfitOf(own, response),
            }
          : { type: action, by, comment },
      );
      // A stopped run ends once its effects are cut off, and the answer should tell of that end.
      if (state.ending && !state.status && dispatcher.isHeard) await waitForEnd(uuid, STOP_WAIT_SECONDS, services);
    });
  },
};

class DecideBody {
  @Required(text(), 'approve or reject; for a decision element, one of its answers.') decision!: string;
  @Optional(text(), ELEMENT) element?: string;
  @Optional(text(), SINCE) since?: string;
  @Optional(text(2000)) comment?: string;
}

class DecideInput {
  @Required(text(), RUN_REFERENCE) run_uuid!: string;
  @Required(nested(DecideBody)) body!: DecideBody;
}

export const decideApproval: Operation<DecideInput, EngineServices> = {
  name: 'decide_approval',
  description: "Answer the approval or decision that a run waits on. get_process_run's waitingOn says who may.",
  kind: 'execute',
  destructive: true,
  collection: 'operate',
  permission: 'control:processes',
  unshown: ['comment'],
  route: { method: 'POST', path: '/process-runs/:run_uuid/decision' },
  input: DecideInput,
  handle: ({ run_uuid: reference, body: { decision: answer, element, since, comment } }, caller, services) =>
    controlling(reference, caller, services, async ({ uuid }) => {
      // A refused answer stores nothing, so with no worker an approval that has lapsed would be asked for ever.
      await services.engine.submit(uuid, { type: 'tick' });
      await services.engine.submit(uuid, { type: 'answer', by: caller, answer, element, since, comment });
    }),
};
