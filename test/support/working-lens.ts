import { afterEach, beforeEach } from '@jest/globals';
import { openInstance } from './open-instance.js';
import { startReceiver } from './receiver.js';
import type { Receiver } from './receiver.js';

export const CATALOG = [
  { kind: 'Resource', slug: 'services', properties: { version: { type: 'string' }, replicas: { type: 'number' } } },
  { kind: 'Entity', resource: 'services', slug: 'api' },
];

/** A store in this process that dispatches work, on the real clock. */
async function openWorkingLens() {
  const lens = await openInstance();
  Object.defineProperty(lens.clock, 'now', { get: () => Date.now() });
  const work = () => lens.instance.services.dispatcher.start();
  await lens.apply(...CATALOG);
  await work();

  const wait = (run: string, args: object = {}) =>
    lens.call('wait_process_run', { run_uuid: run, timeoutSeconds: 45, ...args });
  const helpers = {
    work,
    /** Defines the process `job`, whose one task `step` performs this action. */
    define: (action: object, task: object = {}, process: object = {}) =>
      lens.apply(
        { kind: 'Action', slug: 'act', ...action },
        {
          kind: 'Process',
          slug: 'job',
          resources: ['services'],
          elements: [{ id: 'step', type: 'task', action: 'act', ...task }],
          ...process,
        },
      ),
    start: async (args: object = {}, as?: string): Promise<string> =>
      (await lens.call('curated_run_process', { process: 'job', entity: 'api', ...args }, as)).instanceUUID,
    /** The run, once it is as the test wants it. */
    async when(run: string, holds: (standing: any) => unknown) {
      let standing = await wait(run, { timeoutSeconds: 0 });
      while (!holds(standing)) {
        if (standing.ended) throw new Error(`It ended first: ${standing.summary}`);
        standing = await wait(run, { afterEvent: standing.lastEvent });
      }
      return lens.get(run);
    },
    /** The run, once it has ended or a step is in doubt. */
    outcome: (run: string) =>
      helpers.when(run, ({ ended, waitingOn }) => ended || waitingOn.some(({ kind }: any) => kind === 'settlement')),
    async perform(action: object, task?: object) {
      await helpers.define(action, task);
      return helpers.outcome(await helpers.start());
    },
    control: (run: string, action: string, more: object = {}) =>
      lens.call('control_process_run', { run_uuid: run, body: { action, ...more } }),
    events: async (run: string, type: string): Promise<any[]> =>
      (await lens.call('get_run_events', { run_uuid: run, limit: 500, maxBytes: 1_000_000 })).items.filter(
        (event: any) => event.type === type,
      ),
    log: async (run: string, args: object = {}): Promise<string[]> =>
      (await lens.call('get_run_log', { run_uuid: run, element: 'step', ...args })).passages.flatMap(
        ({ lines }: any) => lines,
      ),
    store: async (run: string) => (await lens.call('curated_get_process_instance', { instance_uuid: run })).store,
    setSecret: (name: string, value: string, as?: string) =>
      lens.call('set_secret', { name, body: { value, shared: as === undefined } }, as),
  };
  return Object.assign(lens, helpers);
}

export type WorkingLens = Awaited<ReturnType<typeof openWorkingLens>>;

/** Gives each test of the file a working store and a receiver of its own. */
export function eachWithWorker(take: (lens: WorkingLens, receiver: Receiver) => unknown): void {
  let lens: WorkingLens;
  let receiver: Receiver;
  beforeEach(async () => {
    [lens, receiver] = await Promise.all([openWorkingLens(), startReceiver()]);
    await take(lens, receiver);
  });
  afterEach(async () => {
    await lens.instance.windDown(0);
    await receiver.close();
    await lens.close();
  });
}

export const KEEPS_RESPONSE = { store: [{ path: 'response', value: '{{ response }}' }] };
export const factsOf = ({ unknown }: any): string[] => unknown.map(({ fact }: any) => fact);
