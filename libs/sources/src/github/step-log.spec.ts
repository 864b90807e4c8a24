import { describe, expect, it } from '@jest/globals';
import { failedStepLog } from './step-log.js';

const at = (seconds: string) => `2026-03-02T10:00:${seconds}Z`;
const line = (seconds: string, text: string) => `${at(seconds)} ${text}\n`;
const STEP = {
  number: 2,
  name: 'Test',
  status: 'completed',
  conclusion: 'failure',
  startedAt: at('10'),
  completedAt: at('20'),
};

describe("a failed step's part of its job's log", () => {
  it('leaves out the steps that share its first and last second', () => {
    const own = line('10.9', '##[group]Run npm test') + line('20.1', '##[error]Two tests failed:\n  totals\n  refunds');
    const log = line('10.1', '##[group]Run npm ci') + own + line('20.5', '##[group]Run ./clean-up');
    expect(failedStepLog(log, STEP)).toBe(own);
  });

  it('includes the inner steps of a composite action', () => {
    const own =
      line('10.2', '##[group]Run ./check') + line('15.0', '##[group]Run make') + line('19.0', '##[error]Failed');
    expect(failedStepLog(line('02.0', '##[error]Tolerated') + own, STEP)).toBe(own);
  });

  it('is not guessed where the marks or the times are missing', () => {
    const log = line('10.2', '##[group]Run make') + line('19.0', '##[error]Failed');
    expect(failedStepLog(line('12.0', 'Error: no marks'), STEP)).toBeUndefined();
    expect(failedStepLog(log, { ...STEP, startedAt: undefined })).toBeUndefined();
  });
});
