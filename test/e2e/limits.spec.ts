import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ndjson, send } from '../support/http.js';
import { ROOT } from '../support/runlens.js';
import { AGENT_CASES } from './limits/agents.js';
import { FILE_CASES } from './limits/files.js';
import { PROCESS_CASES } from './limits/processes.js';
import { REQUEST_CASES } from './limits/requests.js';
import { AT, MB, post, server, setUp, times } from './limits/rig.js';

const CASES = { ...REQUEST_CASES, ...FILE_CASES, ...PROCESS_CASES, ...AGENT_CASES };
const HEAVY = process.env.RUNLENS_TEST_HEAVY === '1';

const table = readFileSync(join(ROOT, 'docs/limits.md'), 'utf8')
  .split('\n')
  .filter((line) => line.startsWith('|'))
  .slice(2)
  .map((line) => line.split('|').map((cell) => cell.trim()))
  .filter(([, what]) => !what!.startsWith('**'))
  .map(([, what, limit]) => ({
    what: what!,
    limit: parseInt(limit!.replaceAll(',', '')) * (limit!.endsWith(' MB') ? MB : 1),
  }));

beforeAll(setUp);

it('has a case for each row of docs/limits.md, and no other', () => {
  expect(table.map(({ what }) => what).toSorted()).toEqual(Object.keys(CASES).toSorted());
});

for (const { what, limit } of table) {
  const { attempt, past, slack = 0, heavy } = CASES[what] ?? {};
  (heavy && !HEAVY ? it.skip : it)(
    `${what}: takes ${limit}, and no more`,
    async () => {
      expect(await attempt!(limit - slack)).toBeUndefined();
      expect(await attempt!(limit + slack + 1)).toMatch(past!);
      expect((await send(server, 'GET /readyz')).status).toBe(200);
    },
    heavy ? 600_000 : undefined,
  );
}

it('finds a repeated key among 20,000 in a file of definitions, and names its line', async () => {
  const text = `kind: Team\nslug: a\n---\n${times(20_000, (i) => `k${i}: 1\n`).join('')}k0: 1\n`;
  expect(await post('/definitions', { files: [{ name: 'a.yaml', text }] })).toMatch(
    /a.yaml:20004: Map keys must be unique/,
  );
});

(HEAVY ? it : it.skip)(
  'takes a request that is full of the smallest runs',
  async () => {
    const events = times(180_000, (i) => ({ run: `r${i}`, at: AT, type: 'RunStarted', process: 'p' }));
    expect(await post('/run-events', ndjson(events))).toBeUndefined();
  },
  600_000,
);
