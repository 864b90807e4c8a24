import { slugOf } from '#catalog/slug';
import type { OperationsAnswer, ProcessRow } from '#engine/operations/find-processes';
import type { ReadinessAnswer } from '#engine/operations/run-process';
import { ROOMY, allPages, withCalls } from '../connect.js';
import type { Call } from '../connect.js';
import { follow } from '../follow.js';
import type { Settings } from '../settings.js';
import { asFlags, rethrowAsFlags, startBody } from '../start-flags.js';
import type { StartFlags } from '../start-flags.js';
import { note, paint, print, printJson } from '../terminal.js';

interface Options extends StartFlags {
  follow?: boolean;
  idempotencyKey?: string;
  json?: boolean;
}

/** `check` and `run` send the same arguments, so they cannot disagree. */
async function startArguments(
  call: Call,
  flags: StartFlags,
  process: string,
  reference: string,
  more: object,
): Promise<object> {
  const { entity } = await call<OperationsAnswer>('find_operations', { entity_uuid: reference, limit: 1 });
  const all = await allPages<ProcessRow>(call, 'curated_get_processes', {
    resource: entity.resource,
    include_step_properties: true,
  });
  const wanted = slugOf(process);
  const known =
    all.find(({ uuid, slug }) => wanted === uuid || wanted === slug) ?? all.find(({ name }) => slugOf(name) === wanted);
  return {
    resource_uuid: entity.resource,
    entity_uuid: entity.uuid,
    process_uuid: process,
    body: { ...startBody(flags, known), ...more },
  };
}

export async function check(settings: Settings, options: Options, process: string, entity: string): Promise<number> {
  const answer = await withCalls(settings, async (call) =>
    call<ReadinessAnswer>(
      'check_process_readiness',
      await startArguments(call, options, process, entity, { all: true, ...ROOMY }),
    ),
  );
  if (options.json) printJson(answer);
  else if (answer.ready)
    print(`${paint('green', 'Ready.')}${answer.approvalRequired ? ' It has a task that needs an approval.' : ''}`);
  else
    print(
      ...answer.blockers.flatMap(({ code, message, hint }) => [
        `${paint('red', code)} ${message}`,
        `  ${asFlags(hint)}`,
      ]),
    );
  if (!options.json) note(...(answer.hints ?? []).filter((hint) => !hint.startsWith('Call run_process')));
  return answer.ready ? 0 : 1;
}

export async function run(
  settings: Settings,
  options: Options,
  process: string,
  entity: string,
): Promise<number | void> {
  const start = async (call: Call): Promise<{ instanceUUID: string; hints?: string[] }> =>
    call<{ instanceUUID: string }>(
      'run_process',
      await startArguments(call, options, process, entity, { idempotencyKey: options.idempotencyKey }),
    ).catch(rethrowAsFlags);
  if (options.follow)
    return follow(settings, options.json, async (call) => ({ uuid: (await start(call)).instanceUUID, attempt: 1 }));
  const answer = await withCalls(settings, start);
  if (options.json) return printJson(answer);
  print(answer.instanceUUID);
  return note(...(answer.hints ?? []));
}
