import { afterEach, beforeEach } from '@jest/globals';
import { openInstance } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';

export const AT = '2026-05-24T10:00:00Z';
export const iso = (ms: number) => new Date(ms).toISOString();

/** Gives each test of the file a store of its own. */
export function eachWithLens(take: (lens: Lens) => unknown): void {
  let lens: Lens;
  beforeEach(async () => {
    lens = await openInstance();
    await take(lens);
  });
  afterEach(() => lens.close());
}

export const event = (run: string, type: string, fields: object = {}) => ({ run, type, at: AT, ...fields });

export const started = (run: string, fields: object = {}) => event(run, 'RunStarted', { process: 'deploy', ...fields });

/** A run whose one step, `build`, failed. */
export function failedRun(run: string, { log, message, ...start }: Record<string, unknown> = {}) {
  return [
    started(run, start),
    event(run, 'StepStarted', { step: 'build' }),
    ...(log === undefined ? [] : [event(run, 'LogAppended', { step: 'build', text: log, offset: 0 })]),
    event(run, 'StepFinished', { step: 'build', status: 'Failed', message }),
    event(run, 'RunFinished', { status: 'Failed' }),
  ];
}

export const linesIn = (passages: { lines: string[] }[]) => passages.flatMap(({ lines }) => lines);

/** Every page of a list, by cursor. `between` runs after each page. */
export async function pagesOf(lens: Lens, body: object, between?: () => Promise<unknown>) {
  const pages = [await lens.list(body)];
  while (pages.at(-1).hasMore) {
    await between?.();
    pages.push(await lens.list({ ...body, cursor: pages.at(-1).nextCursor }));
  }
  return pages;
}
