import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { Redactor } from '#evidence/redactor';
import { canonicalJson } from '#operations/json';
import { EVENT_FIELDS, checkEvent, instantOf } from './check-event.js';
import { digest, storedForm } from './stored-form.js';

const AT = '2026-05-24T10:00:00.250Z';
const stored = (fields: object, redactor = new Redactor()) =>
  storedForm(checkEvent({ run: 'a', at: AT, ...fields }, 'ann'), redactor, undefined);

it('gives the identities that stores of format 1 hold', () => {
  const events = [
    { type: 'RunStarted', process: 'deploy', labels: { b: '1', a: 'é"' }, parameters: { token: 'abcdef', n: [1.5] } },
    { type: 'StepFinished', step: 'password=hunter22', attempt: 2, status: 'FAILED', exitCode: 0, tolerated: false },
    { type: 'Heartbeat', ttlSeconds: 1, id: 'beat-1' },
  ];
  expect(events.map((event) => stored(event).identity)).toEqual([
    'oK8EiJ7jdcZBaa8P',
    'Ge0v8pbWqRNKp7Jt',
    'ofORrMOxmye00HGx',
  ]);
});

it('takes every field of every type of event into its identity', () => {
  const values = ['Failed', AT, 7, true, { z: 1, a: 'b' }];
  for (const [type, rules] of EVENT_FIELDS) {
    if (type === 'LogAppended') continue;
    const fields = [...rules]
      .filter(([name]) => name !== 'id')
      .map(([name, rule]) => [name, values.find((value) => rule.read(value, 'ann') !== undefined)]);
    const { identity, ...content } = stored({ type, ...Object.fromEntries(fields) });
    expect([type, identity]).toEqual([type, digest(canonicalJson(content))]);
  }
});

it('masks a secret that an earlier run had as a plain name', () => {
  const event = { type: 'StepStarted', step: 'build', title: 'blue-heron' };
  expect([stored(event), stored(event, new Redactor(['blue-heron']))]).toMatchObject([
    { title: 'blue-heron' },
    { title: '***' },
  ]);
});

it('reads a time in Z as it reads the same time in +00:00, whether or not it exists', () => {
  const part = (max: number) => fc.nat(max).map((number) => String(number).padStart(2, '0'));
  const parts = fc.tuple(
    fc.constantFrom(1969, 2026),
    part(13),
    part(32),
    part(25),
    part(61),
    fc.constantFrom('', '.5', '.123456789'),
  );
  const property = fc.property(parts, ([year, month, day, hour, second, fraction]) => {
    const local = `${year}-${month}-${day}T${hour}:00:${second}${fraction}`;
    expect(instantOf(`${local}Z`)).toBe(instantOf(`${local}+00:00`));
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});
