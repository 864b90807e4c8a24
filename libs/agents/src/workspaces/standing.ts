import { statSync } from 'node:fs';
import { shorten } from '#evidence/clean';
import type { Caller } from '#operations/caller';
import { isoTime } from '#operations/duration';
import { jsonBytes } from '#operations/json';
import { Refusal, messageOf } from '#operations/refusal';
import { fitStore } from '#runs/diagnosis/get-run-store';
import { briefDiagnosis } from '#runs/diagnosis/standing';
import { isExpired } from '#runs/retention/evolve-removed';
import type { AgentServices } from '../agent-services.js';
import { endingOf, runOf, withPathChecked } from './workspace-runs.js';
import type { Stage } from './workspace-runs.js';
import type { Ending, Workspace } from './workspaces.js';

const OWN_BYTES = 800;

type Status = 'provisioning' | 'ready' | 'failed' | 'tearing_down' | 'torn_down' | 'teardown_failed';

const hasFailed = ({ provisioned, ended }: Workspace): boolean =>
  provisioned?.ok === false && (ended?.cause ?? 'failed') === 'failed';

function statusOf(workspace: Workspace, now: number): Status {
  const { provisioned, ended, tornDown, blocked, expiresAt } = workspace;
  if (tornDown ? !tornDown.ok : blocked) return 'teardown_failed';
  if (hasFailed(workspace)) return 'failed';
  if (tornDown) return 'torn_down';
  if (ended || expiresAt <= now) return 'tearing_down';
  return provisioned ? 'ready' : 'provisioning';
}

/** The folder to work in. It throws a Refusal that says why there is none. */
export function folderOf(workspace: Workspace, now: number): string {
  const { id, provisioned, ended, expiresAt } = workspace;
  const refusal = (code: string, what: string, hint = 'Create another.'): Refusal =>
    new Refusal(409, code, `The workspace ${id} ${what}.`, hint);
  if (hasFailed(workspace))
    throw refusal('WORKSPACE_GONE', 'could not be provisioned', 'curated_get_workspace says why.');
  if (ended && ended.cause !== 'expired')
    throw refusal('WORKSPACE_GONE', `is gone: it was ended at ${isoTime(ended.at)}`);
  if (ended || expiresAt <= now) throw refusal('WORKSPACE_GONE', `is gone: it expired at ${isoTime(expiresAt)}`);
  if (!provisioned) {
    const wait = JSON.stringify({ workspace_uuid: id, wait_seconds: 45 });
    throw refusal(
      'WORKSPACE_NOT_READY',
      'is still being provisioned',
      `First call curated_get_workspace with ${wait}.`,
    );
  }
  const { path } = provisioned.store;
  if (typeof path !== 'string')
    throw refusal('WORKSPACE_NO_FOLDER', 'has no folder', 'Use a provider whose provisioning stores a path.');
  let why = 'it is not a folder';
  try {
    if (statSync(path).isDirectory()) return path;
  } catch (error) {
    why = (error as NodeJS.ErrnoException).code ?? messageOf(error);
  }
  throw refusal('WORKSPACE_NO_FOLDER', `has no folder at ${path} on this machine (${why})`);
}

/** With the ends of its runs that the keeper has yet to record. */
async function upToDate(workspace: Workspace, services: AgentServices): Promise<Workspace> {
  const { provisioned, ended, tornDown } = workspace;
  if (tornDown || (provisioned && !ended)) return workspace;
  const ending = await endingOf(runOf(workspace, provisioned ? 'teardown' : 'provision'), services);
  if (typeof ending === 'string') return workspace;
  return provisioned
    ? { ...workspace, tornDown: { ...ending, at: services.now() } }
    : { ...workspace, provisioned: withPathChecked(ending) };
}

/** What every tool answers of a workspace. */
export async function standingOf(
  recorded: Workspace,
  maxBytes: number,
  caller: Caller,
  services: AgentServices,
): Promise<object> {
  const workspace = await upToDate(recorded, services);
  const { id, provider, owner, createdAt, expiresAt, provisioned, ended, tornDown, blocked } = workspace;
  const status = statusOf(workspace, services.now());
  const share = (maxBytes - OWN_BYTES) / 2;
  const started = (stage: Stage): string | null =>
    services.index.rowsOf(runOf(workspace, stage)).length > 0 ? runOf(workspace, stage) : null;
  // Read from the run each time, so that no line of a log outlives a purge here.
  const reasonOf = async (stage: Stage, { fault }: Pick<Ending, 'fault'>): Promise<object> => {
    if (fault) return { message: shorten(fault, Math.max(100, share)) };
    const run = await services.runs.load(runOf(workspace, stage));
    if (isExpired(run)) return { message: 'Its run failed, and has expired since.' };
    const { failureReason, summary } = await briefDiagnosis(run, share, caller, services);
    return failureReason ?? { message: summary };
  };
  const answer = {
    uuid: id,
    provider,
    status,
    owner,
    createdAt: isoTime(createdAt),
    expiresAt: isoTime(expiresAt),
    endedBecause: ended?.cause ?? null,
    tornDown: tornDown?.ok ?? false,
    provisioningRun: started('provision'),
    teardownRun: started('teardown'),
    path: status === 'ready' ? (provisioned!.store.path ?? null) : null,
    failureReason: hasFailed(workspace) ? await reasonOf('provision', provisioned!) : null,
    teardownFailureReason:
      status === 'teardown_failed' ? await reasonOf('teardown', tornDown ?? { fault: blocked! }) : null,
  };
  const { store, left } = fitStore(provisioned?.store ?? {}, maxBytes - jsonBytes(answer) - 100);
  const omitted = { storeKeys: `${left.length} left out. Raise maxBytes.` };
  return { ...answer, store, ...(left.length > 0 && { omitted }) };
}
