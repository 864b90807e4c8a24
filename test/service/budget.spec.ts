import { expect, it } from '@jest/globals';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens, event, failedRun, linesIn, started } from './fixtures.js';

let lens: Lens;
eachWithLens((own) => (lens = own));

const BUDGETS = Array.from({ length: 24 }, (_, i) => Math.round(1000 * 1.2 ** i));
const wide = (length: number) => '語"🚀é語'.repeat(length / 6);

async function sizeOf(name: string, args: object) {
  const { content, isError } = await lens.tool(name, args);
  expect(isError).toBeUndefined();
  return Buffer.byteLength(content[0].text);
}

it('keeps the cause of ten huge failed steps within the budget, and counts what it leaves out', async () => {
  const cause = 'ERROR: relation "users" does not exist';
  const noise = `${'chatter '.repeat(512)}\n`.repeat(100);
  const steps = Array.from({ length: 10 }, (_, n) => [
    event('a', 'LogAppended', {
      step: `s${n}`,
      offset: 0,
      text: n > 0 ? noise + noise : `${noise}${'x'.repeat(2 ** 20)}\n${cause}\n${noise}`,
    }),
    event('a', 'StepFinished', { step: `s${n}`, status: 'Failed', at: `2026-05-24T10:0${n}Z` }),
  ]);
  await lens.report([started('a'), ...steps.flat(), event('a', 'RunFinished', { status: 'Failed' })]);
  for (const maxBytes of [24_000, 8000, 2500]) {
    expect(await sizeOf('get_process_run', { run_uuid: 'a', maxBytes })).toBeLessThanOrEqual(maxBytes);
    const { failureReason: reason, steps: shown, stepCounts, omitted = {} } = await lens.get('a', { maxBytes });
    const evidence = linesIn(reason.evidence);
    expect([reason.element, reason.message, stepCounts]).toEqual(['s0', cause, { Failed: 10 }]);
    expect(evidence).toContain(cause);
    expect(Buffer.byteLength(`${evidence.join('\n')}\n`)).toBeLessThanOrEqual(4096);
    expect([shown.length + (omitted.steps ?? 0), reason.logTail.length + (omitted.logTail ?? 0)]).toEqual([10, 20]);
  }
  expect(await sizeOf('get_run_log', { run_uuid: 'a', startLine: 101 })).toBeLessThanOrEqual(24_000);
});

it.each<[string, object]>([
  ['get_process_run', { run_uuid: 'a' }],
  ['curated_get_process_instance', { instance_uuid: 'a' }],
  ['get_run_log', { run_uuid: 'a' }],
  ['get_run_log', { run_uuid: 'a', startLine: 1 }],
  ['get_run_log', { run_uuid: 'a', search: 'é' }],
  ['get_run_events', { run_uuid: 'a', limit: 500 }],
])('fits %s %j to any budget in bytes, when the text is not ASCII', async (name, args) => {
  const values = Object.fromEntries(Array.from({ length: 60 }, (_, n) => [`name${n}`, wide(480)]));
  await lens.report([
    ...failedRun('a', {
      process: wide(90),
      entity: wide(90),
      parameters: values,
      context: values,
      labels: values,
      url: wide(3000),
      message: wide(3000),
      log: `ERROR: ${wide(9000)}\n`.repeat(40),
    }),
    ...Array.from({ length: 30 }, (_, n) => event('a', 'LogAppended', { step: `${n} ${wide(240)}`, text: 'ok\n' })),
  ]);
  const over = [];
  for (const maxBytes of BUDGETS) {
    const size = await sizeOf(name, { ...args, maxBytes });
    if (size > maxBytes) over.push(`${size} > ${maxBytes}`);
  }
  expect(over).toEqual([]);
});

it.each([undefined, 'failure'])('holds fewer rows or groups (%s) under a budget, and never none', async (groupBy) => {
  await lens.report(
    Array.from({ length: 120 }, (_, n) =>
      failedRun(`r${n}`, { message: `${String.fromCodePoint(0x4e00 + n)} ${wide(120)}` }),
    ).flat(),
  );
  const body = { groupBy, limit: 500 };
  for (const maxBytes of BUDGETS.slice(1))
    expect(await sizeOf('list_process_runs', { body: { ...body, maxBytes } })).toBeLessThanOrEqual(maxBytes);
  expect(await lens.list({ ...body, maxBytes: 1 })).toMatchObject({ returned: 1, total: 120, hasMore: true });
  expect(await lens.list({ ...body, maxBytes: 1_000_000 })).toMatchObject({ returned: 120, hasMore: false });
});
