import { describe, expect, it } from '@jest/globals';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens } from './fixtures.js';
import { CATALOG, deploy, task } from './starts-fixtures.js';

let lens: Lens;
eachWithLens((opened) => (lens = opened).apply(...CATALOG));

const url = 'http://127.0.0.1:1/things';
const action = (fields: object) => ({ kind: 'Action', slug: 'act', ...fields });
async function faultOf(...definitions: object[]): Promise<string> {
  const { message, hint } = await refusalOf(lens.apply(...definitions));
  return `${message} ${hint}`;
}

describe('a Host header', () => {
  const credentials = [{ secret: 'key' }];
  const steered = { url, headers: { hOst: '{{ context.host }}' } };

  it.each([{ request: steered }, { request: { url }, probe: steered }])(
    'is a template only without credentials: %j',
    async (calls) => {
      expect(await faultOf(action({ type: 'http', credentials, ...calls }))).toContain(
        'where the credentials are sent',
      );
      await lens.apply(action({ type: 'http', ...calls }));
    },
  );

  it('may be written out', async () => {
    const request = { url, headers: { Host: 'things.test' } };
    expect((await lens.apply(action({ type: 'http', credentials, request }))).created).toBe(1);
  });
});

const process = (...elements: object[]) => deploy({ elements });

describe("a comparison with a decision's key", () => {
  const gated = (when: string, next: unknown = 'done', last: object = { type: 'end' }) =>
    process(
      { id: 'prune', type: 'decision', answers: ['yes', 'no'], next: 'gate' },
      { id: 'gate', type: 'exclusive', cases: [{ when, next }] },
      { id: 'done', ...last },
    );

  it.each(['store.prune == "Yes"', "'maybe' != store.prune", 'true and (store["prune"] == true)'])(
    'is refused in %s',
    async (when) => {
      expect(await faultOf(gated(when))).toMatch(/not an answer of its decision\. Write one of "yes", "no"/);
    },
  );

  it('is refused within a tag', async () => {
    const template = '{% if store.prune == "No" %}kept{% endif %}';
    expect(await faultOf(gated('true', 'done', { type: 'template', to: 'note', template }))).toContain('"No"');
  });

  it.each([
    'store.prune == "yes" and entity.slug == "ledger"',
    '(store.prune | upcase) == "YES"',
    'store.prune != nil',
    'store.prune.size == 3',
  ])('is accepted in %s', async (when) => {
    expect((await lens.apply(gated(when))).created).toBe(1);
  });

  it('is accepted where something else writes the key too', async () => {
    const later = { type: 'template', to: 'prune', template: 'later' };
    expect((await lens.apply(gated('store.prune == "later"', 'done', later))).created).toBe(1);
  });

  it('leads to one id, which may stand in a list', async () => {
    await lens.apply(gated('true'));
    expect((await lens.apply(gated('true', ['done']))).unchanged).toBe(1);
    expect(await faultOf(gated('true', ['done', 'prune']))).toContain('one id, not a list');
  });
});

describe('a read of the store', () => {
  const reading = (template: string) =>
    process(task('a', { store: [{ path: 'release.id', value: 1 }], next: 'b' }), {
      id: 'b',
      type: 'error',
      message: template,
    });

  it.each(['store.relase.id', 'store.release.di', 'store.other | default: 1'])('is refused for %s', async (read) => {
    expect(await faultOf(reading(`{{ ${read} }}`))).toMatch(/which nothing in the process writes.*release\.id/);
  });

  it.each(['store', 'store.size', 'store.release', 'store.release.size', 'store.release.id.x', 'store[run.uuid]'])(
    'is accepted for %s',
    async (read) => {
      expect((await lens.apply(reading(`{{ ${read} }}`))).created).toBe(1);
    },
  );

  it('by an action needs a default where the process does not write it', async () => {
    const using = (read: string) => action({ type: 'command', command: ['echo', `{{ ${read} }}`] });
    await lens.apply(using('store.note | default: 1'), process(task('a', { action: 'act' })));
    expect(await faultOf(using('store.note'))).toContain('The action act reads store.note');
  });
});

describe('a field that the response lacks', () => {
  const value = '{{ response.output }}';

  it('is refused in a store rule', async () => {
    const keeping = process(task('a', { action: 'act', store: [{ path: 'out', value }] }));
    expect(await faultOf(action({ type: 'command', command: ['date'] }), keeping)).toContain('is response.stdout');
  });

  it('is refused in an update of the entity', async () => {
    const updating = action({ type: 'http', request: { url }, updateEntity: { status: value } });
    expect(await faultOf(updating)).toContain('is response.body');
  });
});

describe('a program', () => {
  it.each([
    [['pg_dump mydb > out.sql'], 'No shell reads'],
    ['sh dump.sh {{ action.db }}', 'Write a list'],
    ['./dump.sh {{ action.db }}', 'Write a list'],
    ['/bin/sh /opt/dump.sh', 'Write a list'],
    [['{{ context.program }}'], 'which program runs'],
  ])('is not %j', async (command, words) => {
    expect(await faultOf(action({ type: 'command', command }))).toContain(words);
  });

  it('may have spaces in its path', async () => {
    expect((await lens.apply(action({ type: 'command', command: ['/opt/My Tools/dump', 'a > b'] }))).created).toBe(1);
  });
});

it('a schedule in cron is refused with the fields of one', async () => {
  expect(await faultOf(process({ id: 'night', type: 'timer', schedule: '0 2 * * *' }))).toContain(
    'at, timezone, and one of weekday, dayOfMonth and everyDays',
  );
});
