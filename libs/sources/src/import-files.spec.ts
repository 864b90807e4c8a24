import { describe, expect, it } from '@jest/globals';
import { FileImport } from './import-files.js';

const RUN = {
  id: 1,
  workflow_id: 2,
  name: 'Deploy 1.4 by mira',
  path: '.github/workflows/deploy.yaml@main',
  status: 'completed',
  conclusion: 'failure',
  created_at: '2026-03-02T10:00:00Z',
  updated_at: '2026-03-02T10:02:00Z',
};

function read(path: string, text: string) {
  const files = new FileImport({});
  files.add({ path, text, modifiedAt: 0 });
  const events = [...files.events()];
  const verdicts = events.flatMap((event) => (event.type === 'RunFinished' ? [event.status] : []));
  return { events, verdicts, problems: files.problems.map(({ reason }) => reason) };
}

const readRun = (fields: object) => read('run.json', JSON.stringify({ ...RUN, ...fields }));

describe('a GitHub run', () => {
  it.each([
    ['success', 'Completed'],
    ['FAILURE', 'Failed'],
    ['startup_failure', 'Failed'],
    ['timed_out', 'Timeout'],
    ['cancelled', 'Cancelled'],
    ['skipped', 'Cancelled'],
  ])('with the conclusion %s is %s', (conclusion, status) => {
    expect(readRun({ conclusion }).verdicts).toEqual([status]);
  });

  it('waits for approval when action is required', () => {
    const { events } = readRun({ conclusion: 'action_required' });
    expect(events.map(({ type }) => type)).toEqual(['RunDescribed', 'ApprovalRequested']);
  });

  it("is filed under its workflow's file, not under its own changing name", () => {
    expect(readRun({}).events[0]).toMatchObject({ process: 'deploy' });
  });

  it.each([
    [{ conclusion: 'exploded' }, 'exploded'],
    [{ updated_at: '2026-03-02 10:02' }, 'updated_at'],
    [{ run_attempt: 0 }, 'run_attempt'],
  ])('with %j is refused, not guessed at', (fields, name) => {
    expect(readRun(fields)).toEqual({ events: [], verdicts: [], problems: [expect.stringContaining(name)] });
  });

  it.each(['', '\n'])('is read from pages joined by %j', (separator) => {
    const pages = [1, 2].map((id) => JSON.stringify({ total_count: 2, workflow_runs: [{ ...RUN, id }] }));
    expect(read('runs.json', pages.join(separator)).verdicts).toEqual(['Failed', 'Failed']);
  });
});

it('says that a list is empty, as those of trigger jobs and annotations mostly are', () => {
  expect(read('bridges.json', '[]\n').problems).toEqual([expect.stringContaining('empty list')]);
});

describe('a file of JSON lines', () => {
  it('is refused by the number of its broken line', () => {
    const { problems } = read('events.ndjson', '{"a":1}\n\n{"a":2}\n{"a":NaN}\n');
    expect(problems).toEqual([expect.stringMatching(/^Line 4 is not valid JSON/)]);
  });
});

describe('a plain log', () => {
  it.each([
    ['Error: first try failed\nJob succeeded\n', ['Completed']],
    ['ERROR: Job failed: execution took longer than 1h0m0s\n', ['Timeout']],
    ['Finished: FAILURE\n', ['Failed']],
    ['copied 3 files\n', []],
  ])('that reads %j has the verdicts %j', (text, verdicts) => {
    expect(read('job.log', text).verdicts).toEqual(verdicts);
  });

  it('is refused if its lines end in CR alone', () => {
    expect(read('job.log', 'Error: disk full\rdone\r').problems).toEqual([expect.stringContaining('CR alone')]);
  });

  it('may be made of JSON lines', () => {
    const { events, problems } = read('app.log', '{"level":"info"}\n{"level":"warn"}\n');
    expect([problems, events[0]]).toMatchObject([[], { process: 'app', source: 'file' }]);
  });
});

it('files Runlens events under the process and entity that were asked for', () => {
  const envelope = { run: 'a', at: '2026-03-02T10:00:00Z' };
  const start = { ...envelope, type: 'RunStarted', process: 'old', team: 'red' };
  const finish = { ...envelope, type: 'RunFinished', status: 'Failed' };
  const files = new FileImport({ process: 'new', entity: 'ledger' });
  files.add({ path: 'run.json', text: JSON.stringify([start, finish]), modifiedAt: 0 });
  expect([...files.events()]).toEqual([{ ...start, process: 'new', entity: 'ledger' }, finish]);
});
