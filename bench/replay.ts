import assert from 'node:assert/strict';
import { mkdirSync } from 'node:fs';
import { Instance } from '#instance/instance';
import { unwrap } from '#operations/toolbox';
import { readRecording } from '#sources/recording/recording';
import { RecordedRun } from '#testing/recorded-run';
import { replay } from '#testing/replay';
import { printTable } from './measure.js';

const ROUND_MS = 1000;
const ROUNDS = 3;

const task = (id: string, fields: object = {}): object => ({ id, type: 'task', action: 'nothing', ...fields });
const looping = (count: number): object[] => [
  { id: 'each', type: 'loop', count, body: 'gate' },
  { id: 'gate', type: 'exclusive', cases: [{ when: 'loop.index > 0', next: 'work' }], next: ['first'] },
  task('first'),
  task('work', { store: [{ path: 'last', value: '{{ loop.index }}' }] }),
];
const PROCESSES: [string, object[]][] = [
  ['Three tasks', [task('one', { next: ['two'] }), task('two', { next: ['three'] }), task('three')]],
  ['A gateway and a task, 50 times', looping(50)],
  ['The same, 5,000 times', looping(5000)],
];

/** From the recording's text to the verdict. */
function replaysPerSecond(text: string): number {
  const rates = Array.from({ length: ROUNDS }, () => {
    const start = performance.now();
    let count = 0;
    for (; performance.now() - start < ROUND_MS; count++)
      assert.equal(replay(new RecordedRun(readRecording(text))).divergence, null);
    return (count / (performance.now() - start)) * 1000;
  });
  return rates.toSorted((a, b) => a - b)[Math.floor(ROUNDS / 2)]!;
}

export async function benchReplay(folder: string): Promise<void> {
  mkdirSync(folder);
  const instance = await Instance.open({ folder, onFault: console.error });
  const call = async <Answer>(name: string, args: object): Promise<Answer> =>
    unwrap(await instance.toolbox({}).call(name, args)) as Answer;
  await instance.services.dispatcher.start();
  const rows: (string | number)[][] = [];
  for (const [name, elements] of PROCESSES) {
    const definitions = [
      { kind: 'Resource', slug: 'services' },
      { kind: 'Entity', resource: 'services', slug: 'ledger' },
      { kind: 'Action', slug: 'nothing', type: 'noop' },
      { kind: 'Process', slug: 'deploy', resources: ['services'], elements },
    ];
    await call('apply_definitions', { body: { definitions } });
    const { instanceUUID: uuid } = await call<{ instanceUUID: string }>('curated_run_process', {
      process: 'deploy',
      entity: 'ledger',
    });
    await call('wait_process_run', { run_uuid: uuid, until: 'end', timeoutSeconds: 45 });
    const text = await call<string>('export_run', { run_uuid: uuid });
    const [{ length }, rate] = [readRecording(text).events, replaysPerSecond(text)];
    rows.push([name, String(length), rate, rate * length]);
  }
  await instance.close();
  printTable(['Replay', 'Events', 'Replays a second', 'Events a second'], rows);
}
