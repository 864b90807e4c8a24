import { isAbsolute, parse, resolve } from 'node:path';
import type { Definitions } from '#catalog/catalog';
import { ADMIN } from '#catalog/definitions';
import type { Defined, Definition } from '#catalog/definitions';
import type { EngineServices } from '#engine/engine-services';
import type { Intended } from '#engine/extensions';
import type { Blocker, Spelling, StartRequest } from '#engine/start/start-request';
import { keyedRunUuid } from '#engine/start/starter';
import { Redactor } from '#evidence/redactor';
import type { Caller } from '#operations/caller';
import type { JsonObject } from '#operations/json';
import { Refusal } from '#operations/refusal';
import { fitStore } from '#runs/diagnosis/get-run-store';
import { attemptOf } from '#runs/diagnosis/run-input';
import { isExpired } from '#runs/retention/evolve-removed';
import type { Ending, Workspace, Workspaces } from './workspaces.js';

export type Stage = 'provision' | 'teardown';

const MAX_STORE_BYTES = 64 * 1024;

/** No other start has this very object, so it also tells a workspace's own starts from those made by hand. */
const SPELLING: Spelling = {
  holder: 'the arguments',
  parameters: 'parameters',
  actions: 'actions',
  context: 'context',
  skipped: 'skipped',
  providers: 'providers',
  idempotencyKey: 'key',
};

const keyFor = ({ nonce, round }: Workspace, stage: Stage): string =>
  stage === 'provision' ? `${nonce} provision` : `${nonce} teardown ${round}`;

/** Known before the run starts. A teardown is the admin's, who cannot be deleted or lose a right. */
export function runOf(workspace: Workspace, stage: Stage): string {
  return keyedRunUuid(stage === 'provision' ? workspace.owner : ADMIN, keyFor(workspace, stage));
}

/** It has no team and no owner: one would let others control its runs, and the other keep a user from being deleted. */
export function entityFor({ id, resource, provider, owner }: Workspace): Definition<'Entity'> {
  return { kind: 'Entity', resource, slug: id, description: `A workspace of ${owner}, from ${provider}.` };
}

export function entityOf({ id, resource }: Workspace, catalog: Definitions): Defined<'Entity'> | undefined {
  return catalog.of('Entity').withKey(`${resource}/${id}`);
}

export function startOf(
  workspace: Workspace,
  stage: Stage,
  { caller, entity, parameters = {} }: { caller: Caller; entity: Defined<'Entity'>; parameters?: JsonObject },
  catalog: Definitions,
): StartRequest {
  const { id, provider, owner, provisioned } = workspace;
  const process = catalog.of('Process').withKey(workspace[stage]);
  if (!process)
    throw new Refusal(
      409,
      'DEFINITION_INVALID',
      `The process ${workspace[stage]} has been deleted.`,
      'An admin has to define it again.',
    );
  const fault = stage === 'teardown' && personalCredentialIn(process, catalog);
  if (fault) throw new Refusal(409, 'DEFINITION_INVALID', fault, 'An admin has to give it a shared one.');
  const context = { workspace: { id, provider, owner, ...(stage === 'teardown' && { store: provisioned?.store }) } };
  return {
    process,
    entity,
    caller,
    values: { parameters, actions: {}, context, skipped: [], providers: {} },
    spelling: SPELLING,
    fillDefaults: true,
    idempotencyKey: keyFor(workspace, stage),
  };
}

/** Anyone who may write actions can have one send a personal credential, and a teardown would send the admin's. */
export function personalCredentialIn({ elements = [] }: Definition<'Process'>, all: Definitions): string | undefined {
  const actions = elements.flatMap(({ action }) => (action ? all.of('Action').resolve(action) : []));
  const found = actions.flatMap(({ credentials = [] }) => credentials).find(({ personal }) => personal);
  return found && `A teardown runs unasked, so it cannot use the personal credential ${found.secret}.`;
}

/** A provisioning that is run again, by hand or late, would make something that no teardown follows. */
export function workspaceBlockers({ process, entity, spelling }: Intended, workspaces: Workspaces): Blocker[] {
  const workspace = workspaces.withId(entity.slug);
  if (workspace?.resource !== entity.resource || ![workspace.provision, workspace.teardown].includes(process.slug))
    return [];
  if (spelling === SPELLING && (process.slug === workspace.teardown || !workspace.ended)) return [];
  return [
    {
      code: 'ENTITY_STATUS',
      message:
        spelling === SPELLING
          ? 'The workspace was ended before its provisioning began.'
          : `Only Runlens starts ${process.slug} on a workspace.`,
      hint: 'curated_create_workspace makes another, and curated_end_workspace tears one down or tries that again.',
    },
  ];
}

/** How the run has ended, with what it stored, or else how it stands. */
export async function endingOf(
  uuid: string,
  { runs, activeRuns }: EngineServices,
): Promise<(Ending & { store: JsonObject }) | 'absent' | 'running'> {
  if (activeRuns.withUuid(uuid)) return 'running';
  const run = await runs.load(uuid);
  if (isExpired(run)) return { ok: false, fault: 'Its run expired before the outcome was read.', store: {} };
  if (run.attempts.size === 0) return 'absent';
  const { finish, executed } = attemptOf(run);
  if (!finish) return 'running';
  const { store } = fitStore(new Redactor(runs.secretsOf(run)).knownIn(executed?.store ?? {}), MAX_STORE_BYTES);
  return { ok: finish.status === 'Completed', store };
}

function isOwnFolder(path: unknown): boolean {
  if (typeof path !== 'string' || !isAbsolute(path) || /\p{Cc}/u.test(path)) return false;
  return !path.split(/[/\\]/).includes('..') && resolve(path) !== parse(path).root;
}

/** A workspace need not be a folder. But a path that could mean some other folder must not reach the teardown. */
export function withPathChecked(ending: Ending & { store: JsonObject }): Ending & { store: JsonObject } {
  const { path, ...store } = ending.store;
  if (path === undefined || isOwnFolder(path)) return ending;
  // It does not quote the path, which a purge could then not reach.
  const fault =
    'The path that provisioning stored must be absolute, below the root and without "..". get_run_store shows it.';
  return { ...ending, store, ...(ending.ok && { ok: false, fault }) };
}
