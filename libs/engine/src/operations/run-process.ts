import type { Caller } from '#operations/caller';
import { Optional, Required, flag, jsonObject, listOf, mapOf, nested, text } from '#operations/fields';
import { isObject } from '#operations/json';
import type { JsonObject } from '#operations/json';
import type { Operation } from '#operations/operation';
import { Budgeted, fitRows } from '#operations/paging';
import { callable } from '#runs/diagnosis/next-calls';
import type { NextCall } from '#runs/diagnosis/next-calls';
import type { EngineServices } from '../engine-services.js';
import { mergeHint } from '../start/start-request.js';
import type { Spelling, StartRequest } from '../start/start-request.js';
import type { Verdict } from '../start/starter.js';
import { NO_WORKER, subjectOf } from './start-subject.js';
import { unquoted } from './unquoted.js';

const PATH = '/resources/:resource_uuid/entities/:entity_uuid/processes/:process_uuid';

const MAX_NAMES = 1000;
const MAX_NAME_LENGTH = 500;

/** Bounded, because each unknown name becomes a blocker that spells it out. */
export const namedValues = unquoted({
  ...jsonObject,
  expected: `${jsonObject.expected}, with at most ${MAX_NAMES} names of up to ${MAX_NAME_LENGTH} characters`,
  accepts(value) {
    const names = isObject(value) ? Object.keys(value) : [];
    return (
      names.length <= MAX_NAMES && names.every(({ length }) => length <= MAX_NAME_LENGTH) && jsonObject.accepts(value)
    );
  },
});
const byTask = unquoted({
  ...mapOf(namedValues),
  expected: namedValues.expected,
  accepts: namedValues.accepts,
  normalise: (value) =>
    isObject(value) ? Object.fromEntries(Object.entries(value).filter(([, own]) => own !== null)) : value,
});
const PARAMETERS = 'Parameter values by name.';
const ACTIONS = "Values of actions' parameters, by task id.";
const CONTEXT = 'What templates read as context.';
const KEY = 'Sent again, it gives the same run.';

class StartBody extends Budgeted {
  @Optional(namedValues, PARAMETERS) selectedProperties?: JsonObject;
  @Optional(byTask, ACTIONS) actions?: Record<string, JsonObject>;
  @Optional(unquoted(jsonObject), CONTEXT) context?: JsonObject;
  @Optional(listOf(text(), 1000), 'Element ids.') skippedElementUuids?: string[];
  @Optional(namedValues) agentProviderRefs?: JsonObject;
  @Optional(text(), KEY) idempotencyKey?: string;
  @Optional(text(), 'From the readiness check. Refuses the start if what that saw has changed.') basis?: string;
}

class ReadinessBody extends StartBody {
  @Optional(flag, 'Every blocker, not only the first.', false) all!: boolean;
}

class Subject {
  @Required(text()) resource_uuid!: string;
  @Required(text()) entity_uuid!: string;
  @Required(text()) process_uuid!: string;
}

class StartInput extends Subject {
  @Optional(unquoted(nested(StartBody)), '', {}) body!: StartBody;
}

class ReadinessInput extends Subject {
  @Optional(unquoted(nested(ReadinessBody)), '', {}) body!: ReadinessBody;
}

export const API_SPELLING: Spelling = {
  holder: 'body',
  parameters: 'selectedProperties',
  actions: 'actions',
  context: 'context',
  skipped: 'skippedElementUuids',
  providers: 'agentProviderRefs',
  idempotencyKey: 'idempotencyKey',
};

function requestOf(
  { resource_uuid: resource, entity_uuid: entity, process_uuid: process, body }: StartInput,
  caller: Caller,
  services: EngineServices,
): StartRequest {
  const {
    selectedProperties: parameters = {},
    actions = {},
    context = {},
    skippedElementUuids: skipped = [],
    agentProviderRefs: providers = {},
    idempotencyKey,
    basis,
  } = body;
  const values = { parameters, actions, context, skipped, providers };
  return {
    ...subjectOf({ resource, entity, process }, caller, services),
    caller,
    values,
    spelling: API_SPELLING,
    idempotencyKey,
    basis,
  };
}

function nextAfter(uuid: string, caller: Caller): NextCall[] {
  const why = 'Wait until it ends or needs a person.';
  return callable([{ tool: 'wait_process_run', arguments: { run_uuid: uuid }, why }], caller);
}

/** The values may hold secrets, so the start is described and not spelled out as a call. */
function howToStart({ all }: ReadinessBody, basis: string): string {
  const pin = mergeHint(API_SPELLING, ['basis'], basis);
  return `Call run_process with the same arguments${all ? ', without body.all' : ''}. To start on just what was checked: ${pin}`;
}

export type ReadinessAnswer = Verdict & { ready: boolean; omittedBlockers?: number };

export const checkProcessReadiness: Operation<ReadinessInput, EngineServices> = {
  name: 'check_process_readiness',
  description:
    'Whether run_process would accept these very arguments, and if not, what blocks it and how to mend that. It starts nothing and fills in no defaults. approvalRequired covers every branch.',
  kind: 'read',
  collection: 'diagnose',
  permission: 'control:processes',
  route: { method: 'POST', path: `${PATH}/readiness` },
  input: ReadinessInput,
  async handle(input, caller, services): Promise<ReadinessAnswer> {
    const {
      blockers,
      hints: warnings = [],
      ...rest
    } = await services.starter.check(requestOf(input, caller, services));
    const wanted = input.body.all ? blockers : blockers.slice(0, 1);
    return fitRows(wanted.length, input.body.maxBytes, (shown) => {
      const hints = [
        ...warnings,
        ...(shown < wanted.length ? ['Raise maxBytes for the other blockers.'] : []),
        ...(blockers.length === 0 && rest.basis ? [howToStart(input.body, rest.basis)] : []),
      ];
      return {
        ready: blockers.length === 0,
        blockers: wanted.slice(0, shown),
        ...(shown < wanted.length && { omittedBlockers: wanted.length - shown }),
        ...rest,
        ...(hints.length > 0 && { hints }),
      };
    });
  },
};

export const runProcess: Operation<StartInput, EngineServices> = {
  name: 'run_process',
  description:
    'Start a process on an entity, after the checks of check_process_readiness. It answers at once; wait_process_run follows it.',
  kind: 'execute',
  destructive: true,
  collection: 'operate',
  permission: 'control:processes',
  route: { method: 'POST', path: `${PATH}/run` },
  input: StartInput,
  async handle(input, caller, services) {
    const instanceUUID = await services.starter.start(requestOf(input, caller, services));
    return {
      instanceUUID,
      next: nextAfter(instanceUUID, caller),
      ...(!services.dispatcher.isHeard && { hints: [NO_WORKER] }),
    };
  },
};

class CuratedInput {
  @Required(text()) process!: string;
  @Required(text()) entity!: string;
  @Optional(namedValues, PARAMETERS) properties?: JsonObject;
  @Optional(unquoted(jsonObject), CONTEXT) context?: JsonObject;
  @Optional(byTask, ACTIONS) actions?: Record<string, JsonObject>;
  @Optional(listOf(text(), 1000), 'Element ids.') skipped_element_uuids?: string[];
  @Optional(namedValues) agent_provider_refs?: JsonObject;
  @Optional(text(), KEY) idempotency_key?: string;
}

const CURATED_SPELLING: Spelling = {
  ...API_SPELLING,
  holder: 'the arguments',
  parameters: 'properties',
  skipped: 'skipped_element_uuids',
  providers: 'agent_provider_refs',
  idempotencyKey: 'idempotency_key',
};

export const curatedRunProcess: Operation<CuratedInput, EngineServices> = {
  name: 'curated_run_process',
  description: 'Start a process on an entity, with defaults filled in. curated_get_processes tells what it takes.',
  kind: 'execute',
  destructive: true,
  collection: 'operate',
  permission: 'control:processes',
  input: CuratedInput,
  async handle(input, caller, services) {
    const {
      properties: parameters = {},
      actions = {},
      context = {},
      skipped_element_uuids: skipped = [],
      agent_provider_refs: providers = {},
    } = input;
    const subject = subjectOf(input, caller, services);
    const values = { parameters, actions, context, skipped, providers };
    const instanceUUID = await services.starter.start({
      ...subject,
      caller,
      values,
      spelling: CURATED_SPELLING,
      fillDefaults: true,
      idempotencyKey: input.idempotency_key,
    });
    const outlook = services.dispatcher.isHeard ? 'wait_process_run follows it.' : NO_WORKER;
    return {
      message: `Started ${subject.process.slug} on ${subject.entity.slug}. ${outlook}`,
      instanceUUID,
      next: nextAfter(instanceUUID, caller),
    };
  },
};
