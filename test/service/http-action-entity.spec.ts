import { describe, expect, it } from '@jest/globals';
import { refusalOf } from '../support/open-instance.js';
import { reply } from '../support/receiver.js';
import type { Receiver } from '../support/receiver.js';
import { until } from '../support/runlens.js';
import { CATALOG, eachWithWorker } from '../support/working-lens.js';
import type { WorkingLens } from '../support/working-lens.js';

let lens: WorkingLens;
let receiver: Receiver;
eachWithWorker((...own) => ([lens, receiver] = own));

const post = (more: object, body?: object) => ({
  type: 'http',
  request: { method: 'POST', url: `${receiver.url}/releases`, body },
  ...more,
});
const applyEntity = (fields: object) => lens.apply({ ...CATALOG[1], ...fields });
const UPDATES = { updateEntity: { status: 'live', properties: { version: '{{ response.body.version }}' } } };

function entity() {
  const { status, properties = {} } = lens.instance.services.catalog.of('Entity').resolve('services/api');
  return { status, ...properties };
}

/** Defines `job` as the first action and then the second. */
async function defineTwo(first: object, second: object) {
  await lens.apply({ kind: 'Action', slug: 'then', ...second });
  const elements = [
    { id: 'first', type: 'task', action: 'act', next: ['second'] },
    { id: 'second', type: 'task', action: 'then' },
  ];
  await lens.define(first, {}, { elements });
}

describe("a condition on the entity's status", () => {
  it('blocks the start of a run that is sure to fail it', async () => {
    await applyEntity({ status: 'frozen' });
    await lens.define(post({ entityStatus: ['live'] }));
    expect((await refusalOf(lens.start())).code).toBe('ENTITY_STATUS');
  });

  it('is held to the status when the step starts, not when the run did', async () => {
    await applyEntity({ status: 'live' });
    await defineTwo(post({}), post({ entityStatus: ['live'], retry: { retries: 3 } }));
    receiver.hold();
    const run = await lens.start();
    await until(() => receiver.requests.length);
    await applyEntity({ status: 'frozen' });
    receiver.release();
    const { failure } = await lens.outcome(run);
    expect(failure).toBe(`second: The entity's status is "frozen", and the action needs one of: live.`);
    expect(receiver.requests).toHaveLength(1);
  });
});

describe('an update of the entity', () => {
  it('is seen by the next step, and survives a restart', async () => {
    receiver.next(reply(200, { version: '2.0' }));
    await defineTwo(post(UPDATES), post({ entityStatus: ['live'] }, { now: '{{ entity.properties.version }}' }));
    expect((await lens.outcome(await lens.start())).status).toBe('Completed');
    await lens.restart();
    expect([entity(), receiver.requests[1]!.body]).toEqual([{ status: 'live', version: '2.0' }, '{"now":"2.0"}']);
  });

  it('is kept by later applies, unless they give their own value', async () => {
    receiver.next(reply(200, { version: '2.0' }));
    await lens.perform(post(UPDATES));
    await applyEntity({ properties: { replicas: 2 } });
    await applyEntity({ properties: { replicas: 3 } });
    expect(entity()).toEqual({ status: 'live', version: '2.0', replicas: 3 });
    await applyEntity({ status: 'frozen', properties: { version: '1.0' } });
    expect(entity()).toEqual({ status: 'frozen', version: '1.0' });
  });

  it('is not made by an action that failed', async () => {
    receiver.next(reply(500, { version: '2.0' }));
    expect([(await lens.perform(post(UPDATES))).status, entity()]).toEqual(['Failed', {}]);
  });

  it('that the resource refuses fails the step, and a retry makes it without repeating the effect', async () => {
    receiver.next(reply(200, { version: 2 }));
    const { uuid, failure } = await lens.perform(post(UPDATES));
    expect([failure, entity()]).toEqual([expect.stringContaining('the entity was not updated'), {}]);
    await lens.apply({ ...CATALOG[0], properties: { version: { type: 'number' } } });
    await lens.control(uuid, 'retry');
    expect([(await lens.outcome(uuid)).status, entity()]).toEqual(['Completed', { status: 'live', version: 2 }]);
    expect(receiver.requests).toHaveLength(1);
  });
});
