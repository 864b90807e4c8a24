import fc from 'fast-check';
import { AT, iso } from '../service/fixtures.js';

const at = fc.nat(6).map((minute) => iso(Date.parse(AT) + minute * 60_000));
const pick = fc.constantFrom;
const step = {
  at,
  step: pick('build', 'test'),
  attempt: pick(1, 1, 2),
  runAttempt: pick(1, 1, 1, 1, 2),
  parent: pick(undefined, 'job'),
};
const message = pick(undefined, 'exit code 1', 'TypeError: x is not a function', 'already exists');
export const facts = fc.oneof(
  fc.record({
    type: pick('RunStarted'),
    at,
    process: pick('deploy', 'release'),
    entity: pick(undefined, 'api', 'web'),
    initiator: pick('ann', 'bob'),
    runAttempt: step.runAttempt,
  }),
  fc.record({
    type: pick('StepStarted', 'RetryScheduled', 'ApprovalRequested', 'ApprovalDecided', 'TimerSet', 'TimerFired'),
    ...step,
  }),
  fc.record({ type: pick('StepFinished'), ...step, status: pick('Failed', 'Failed', 'Success', 'Timeout'), message }),
  fc.record({
    type: pick('RunFinished'),
    at,
    status: pick('Failed', 'Failed', 'Completed'),
    message,
    runAttempt: step.runAttempt,
  }),
);

const CUT = 'ERROR: таблица 表 🚀 is missing\n';
export const logs = fc
  .array(pick('plain\n', '\n', 'é', '日本語', '🚀', ' tail', 'ok\r\n', CUT, 'password=hunter2xyz\n'), {
    minLength: 1,
    maxLength: 12,
  })
  .chain((parts) => {
    const characters = Array.from(parts.join(''));
    const cuts = fc.array(fc.tuple(fc.nat(characters.length - 1), fc.nat(20), at), { maxLength: 7 });
    return cuts.map((drawn) => {
      const starts = [[0, 0, AT] as const, ...drawn].toSorted(([a], [b]) => a - b);
      const chunks = starts.map(([from, overlap, time], i) => ({
        type: 'LogAppended',
        at: time,
        step: 'build',
        offset: Buffer.byteLength(characters.slice(0, from).join('')),
        text: characters.slice(from, (starts[i + 1]?.[0] ?? Infinity) + overlap).join(''),
      }));
      return { text: parts.join(''), chunks };
    });
  });

export const FAILURE = [
  { type: 'StepFinished', at: AT, step: 'build', status: 'Failed' },
  { type: 'RunFinished', at: AT, status: 'Failed' },
];
