import { at, freshUid } from './kubernetes-fixtures.js';

export const NAME = 'release-q8w4z';
export const ONE_FAILED = 'Tasks Completed: 2 (Failed: 1, Cancelled 0), Skipped: 0';

export function progress(reason: string, from: number, to?: number, message?: string, more: object = {}) {
  const status = to === undefined ? 'Unknown' : ['Succeeded', 'Completed'].includes(reason) ? 'True' : 'False';
  return {
    startTime: at(from),
    completionTime: to === undefined ? undefined : at(to),
    conditions: [{ type: 'Succeeded', status, reason, message, lastTransitionTime: at(to ?? from) }],
    ...more,
  };
}

export function step(name: string, exitCode: number, from: number, to: number, reason?: string, more: object = {}) {
  const terminated = {
    exitCode,
    reason: reason ?? (exitCode ? 'Error' : 'Completed'),
    startedAt: at(from),
    finishedAt: at(to),
  };
  return { name, container: `step-${name}`, terminated, ...more };
}

export const exited = (name: string, code: number, from: number, to: number) =>
  progress('Failed', from, to, `"step-${name}" exited with code ${code}`, { steps: [step(name, code, from, to)] });

/** Makes the objects of one PipelineRun. A task's name may end in its place in a matrix. */
export function release(annotations: object = {}) {
  const uid = freshUid();
  const shared = { namespace: 'ci', annotations };
  const taskOf = (task: string) => task.replace(/-\d$/, '');
  return {
    pipelineRun: (status: object, tasks: string[] = []) => ({
      apiVersion: 'tekton.dev/v1',
      kind: 'PipelineRun',
      metadata: { ...shared, name: NAME, uid, creationTimestamp: at(0) },
      spec: { pipelineRef: { name: 'release' } },
      status: {
        childReferences: tasks.map((task) => ({ name: `${NAME}-${task}`, pipelineTaskName: taskOf(task) })),
        ...status,
      },
    }),
    taskRun: (task: string, status: object, kind = 'TaskRun') => ({
      apiVersion: 'tekton.dev/v1',
      kind,
      metadata: {
        ...shared,
        name: `${NAME}-${task}`,
        uid: freshUid(),
        labels: { 'tekton.dev/pipeline': 'release', 'tekton.dev/pipelineTask': taskOf(task) },
        ownerReferences: [{ kind: 'PipelineRun', name: NAME, uid }],
      },
      spec: {},
      status,
    }),
  };
}
