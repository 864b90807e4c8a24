import { describe, expect, it } from '@jest/globals';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens } from './fixtures.js';
import { CATALOG } from './starts-fixtures.js';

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
