import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from '@jest/globals';
import { ViewFile } from '#event-log/view-file';
import type { Lens } from '../support/open-instance.js';

export const DAY = 86_400_000;

export async function sweep(lens: Lens, retention?: object): Promise<void> {
  if (retention) await lens.apply({ kind: 'Retention', ...retention });
  await lens.instance.services.sweeper.sweep();
}

export async function streamsOf(lens: Lens, ...prefixes: string[]) {
  return (await lens.instance.services.log.follow(prefixes, null, 100_000)).events;
}

/** The files of the data folder that hold these bytes. It opens the databases, so it ends this process's locks. */
export function filesWith({ folder }: Lens, bytes: string | Uint8Array): string[] {
  return readdirSync(folder).filter((name) => readFileSync(join(folder, name)).includes(Buffer.from(bytes)));
}

/** All that the views answer about these runs, and about runs at large. */
export async function answersOn(lens: Lens, runs: string[]) {
  const lists = [{}, { anyAttempt: true }, { groupBy: 'failure' }, { groupBy: 'entity' }, { groupBy: 'labels.commit' }];
  const calls: [string, object][] = [
    ...lists.map((body): [string, object] => ['list_process_runs', { body: { ...body, limit: 500 } }]),
    ['get_failure_report', { body: { since: { last: '400d' } } }],
    ['get_project_state', {}],
    ...runs.flatMap((run_uuid) =>
      ['get_process_run', 'get_run_log', 'get_run_events', 'compare_process_runs'].map((tool): [string, object] => [
        tool,
        { run_uuid },
      ]),
    ),
  ];
  const answers = [];
  for (const [tool, args] of calls) answers.push(JSON.parse((await lens.tool(tool, args)).content[0].text));
  return answers;
}

export async function expectSameAfterRebuild(lens: Lens, runs: string[]): Promise<void> {
  const live = await answersOn(lens, runs);
  await lens.restart();
  expect(await answersOn(lens, runs)).toEqual(live);
  await lens.restart(() => ViewFile.remove(join(lens.folder, 'views.db')));
  expect(await answersOn(lens, runs)).toEqual(live);
}

/** Has the log refuse every change from the nth on, as if the process had died there. */
export function dieAt({ instance }: Lens, nth: number): void {
  const log: any = instance.services.log;
  let changes = 0;
  for (const name of ['append', 'delete', 'rewrite', 'scrub']) {
    const real = log[name].bind(log);
    log[name] = (...args: unknown[]) =>
      !String(args[0]).startsWith('audit-') && ++changes >= nth ? Promise.reject(new Error('died')) : real(...args);
  }
}
