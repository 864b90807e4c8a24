import { at, freshUid } from './kubernetes-fixtures.js';

export const NAME = 'etl-x7k2p';

/** `path` is what the node's name adds to the workflow's. */
export function node(path: string, type: string, phase: string, from: number, to?: number, more: object = {}) {
  return { name: NAME + path, type, phase, startedAt: at(from), finishedAt: to === undefined ? null : at(to), ...more };
}

export const failedPod = (path: string, from: number, to: number, message = 'main: Error (exit code 1)') =>
  node(path, 'Pod', 'Failed', from, to, { message });

export const root = (type: string, phase: string, to?: number, more: object = {}) =>
  node('', type, phase, 0, to, { templateName: 'main', ...more });

export function workflow(phase: string, nodes: object[], { metadata, spec, status }: Record<string, object> = {}) {
  return {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Workflow',
    metadata: {
      name: NAME,
      generateName: 'etl-',
      namespace: 'data',
      uid: freshUid(),
      creationTimestamp: at(0),
      ...metadata,
    },
    spec: { entrypoint: 'main', ...spec },
    status: {
      phase,
      startedAt: at(0),
      finishedAt: phase === 'Running' ? null : at(60),
      nodes: Object.fromEntries(nodes.map((own, i) => [`${NAME}-${i}`, own])),
      ...status,
    },
  };
}
