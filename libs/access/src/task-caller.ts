import type { Definitions } from '#catalog/catalog';
import type { User } from '#catalog/definitions';
import type { Caller, Rights, TaskGrant } from '#operations/caller';
import type { Operation } from '#operations/operation';
import { toolsOf } from './collections.js';

/** Whatever its action lists, an agent neither controls runs nor manages or confirms anything. */
export const FOR_AGENTS: readonly string[] = ['diagnose', 'explore', 'portal'];

/** Its baseline is another run. */
const SHOW_OTHER_RUNS = ['compare_process_runs'];
/** An agent's conversation is its step's log, which a reviewer must not share. A failure's reason and events quote it too. */
const SHOW_LOGS = [
  'get_run_log',
  'get_run_events',
  'export_run',
  'get_process_run',
  'wait_process_run',
  'curated_get_process_instance',
];

/** What the agent of a task holds, where the run's initiator holds `own`. */
export function heldInTask(
  task: TaskGrant,
  only: readonly string[],
  [user, own]: [User, Rights],
  catalog: Definitions,
  operations: readonly Operation[],
): Pick<Caller, 'task' | 'rights' | 'tools' | 'collections' | 'narrowedTo'> {
  const entity = catalog.of('Entity').withUuid(task.entity);
  const reads = own.can('read', entity);
  const rights: Rights = {
    revision: own.revision,
    roles: [{ role: 'agent', scope: task.run }],
    canSomewhere: (permission) => reads && permission === 'read',
    can: (permission, target) => reads && permission === 'read' && target?.uuid === task.entity,
  };
  const { tools, collections } = toolsOf(user, own, { only, within: FOR_AGENTS }, catalog, operations);
  const always = operations.filter(({ inTasks }) => inTasks).map(({ name }) => [name, { confirm: false }] as const);
  const barred = [...SHOW_OTHER_RUNS, ...(task.role === 'reviewer' ? SHOW_LOGS : [])];
  return {
    task: { ...task, rights: own },
    rights,
    tools: new Map([...always, ...tools].filter(([name]) => !barred.includes(name))),
    collections,
    narrowedTo: only,
  };
}
