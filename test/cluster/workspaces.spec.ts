import { describe, expect, it } from '@jest/globals';
import { CATALOG, eventually } from '../service/starts-fixtures.js';
import { BOXES, box } from '../service/workspace-fixtures.js';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { BACKENDS } from './backends.js';
import { before, eachWithNodes } from './two-nodes.js';

const create = (node: Lens) => node.call('curated_create_workspace', { provider: 'box', ttl_hours: 1 }, 'ann');

describe.each(Object.entries(BACKENDS))('workspaces of two nodes on %s', (_name, newLog) => {
  let a: Lens;
  let b: Lens;
  eachWithNodes(newLog, (...nodes) =>
    ([a, b] = nodes)[0].apply(...CATALOG, ...BOXES.slice(0, -1), box({ maxPerUser: 1 })),
  );

  it('keep to the limit, and are torn down once although both nodes see to it', async () => {
    await a.instance.services.dispatcher.start();
    let id = '';
    before(b, 'append', 'workspaces', async () => (id = (await create(a)).uuid));
    expect((await refusalOf(create(b))).code).toBe('WORKSPACE_LIMIT');
    const statusOn = async (node: Lens) => (await node.call('curated_get_workspace', { workspace_uuid: id })).status;
    await eventually(async () => (await statusOn(b)) === 'ready');
    for (const { clock, instance } of [a, b]) {
      clock.now += 3_600_000;
      await instance.services.dispatcher.start();
    }
    await eventually(async () => {
      await Promise.all([a, b].map(({ instance }) => instance.services.keeper.tend()));
      return (await statusOn(a)) === 'torn_down';
    });
    expect((await b.list({ process: 'down' })).total).toBe(1);
  });

  it('start no provisioning after another node has given it up', async () => {
    before(a, 'append', 'run-', async () => {
      b.clock.now += 60_000;
      await b.instance.level();
      await b.instance.services.keeper.tend();
    });
    await refusalOf(create(a));
    expect([(await a.list()).total, a.instance.services.workspaces.held()]).toEqual([0, []]);
  });
});
