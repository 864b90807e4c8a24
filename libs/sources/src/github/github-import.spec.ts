import { describe, expect, it } from '@jest/globals';
import { FileImport } from '../import-files.js';

const timeAt = (seconds: number) => new Date(Date.UTC(2026, 2, 2) + seconds * 1000).toISOString();

/** Each run has one job, `test`, of 5 minutes. Gives the run that each log went to. */
function match(starts: number[], pathOf: (run: number) => string) {
  const files = new FileImport({});
  for (const [i, start] of starts.entries()) {
    const run = 7_000_000 + i;
    const times = { started_at: timeAt(start), completed_at: timeAt(start + 300) };
    files.addDocuments(
      [{ id: run * 10, run_id: run, name: 'test', conclusion: 'failure', steps: [], ...times }],
      'job',
    );
    const text = `${timeAt(start + 200).replace('Z', '0000Z')} Error in ${run}\n`;
    files.addLog({ path: pathOf(run), text, modifiedAt: 0 });
  }
  const logs = [...files.mappedEvents()].flatMap((event) => (event.type === 'LogAppended' ? [event] : []));
  return { right: logs.filter(({ run, text }) => text.includes(run.slice(-7))).length, problems: files.problems };
}

describe('the logs of jobs with one name', () => {
  it('find their jobs by time, across the hours', () => {
    const starts = Array.from({ length: 500 }, (_, i) => i * 500);
    expect(match(starts, () => '0_test.txt')).toEqual({ right: 500, problems: [] });
  });

  it("need the run's id in their path where the runs overlap", () => {
    expect(match([0, 10], (run) => `logs-${run}.zip/0_test.txt`)).toEqual({ right: 2, problems: [] });
    expect(match([0, 10], () => '0_test.txt')).toMatchObject({ right: 0, problems: { length: 2 } });
  });
});
