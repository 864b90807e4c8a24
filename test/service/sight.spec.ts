import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { sightOf } from '#runs/visibility';
import { openInstance } from '../support/open-instance.js';

const entity = (n: number, team: string) => ({ kind: 'Entity', resource: 'services', slug: `e${n}`, team });
const team = fc.constantFrom('own', 'other');
const move = fc.oneof(
  { weight: 4, arbitrary: fc.record({ n: fc.nat(4), team }) },
  { weight: 3, arbitrary: fc.record({ report: fc.nat(4) }) },
  { weight: 1, arbitrary: fc.record({ joins: team }) },
);

it("shows a user the runs of their teams' entities after every change of either", async () => {
  const property = fc.asyncProperty(fc.array(move, { minLength: 15, maxLength: 25 }), async (moves) => {
    const lens = await openInstance();
    const [teams, reported] = [new Map<number, string>(), new Set<number>()];
    let joined = 'own';
    await lens.apply(
      ...['own', 'other'].map((slug) => ({ kind: 'Team', slug })),
      { kind: 'Resource', slug: 'services' },
      { kind: 'User', slug: 'ann', teams: [joined] },
      { kind: 'RoleBinding', slug: 'ann', role: 'viewer', user: 'ann', scope: 'ownTeam' },
    );
    for (const own of moves) {
      if ('joins' in own) await lens.apply({ kind: 'User', slug: 'ann', teams: [(joined = own.joins)] });
      else if ('n' in own) await lens.apply(entity(own.n, teams.set(own.n, own.team).get(own.n)!));
      else {
        reported.add(own.report);
        const start = { type: 'RunStarted', at: '2026-05-25T10:00:00Z', process: 'job', entity: `e${own.report}` };
        await lens.report([{ run: `r${own.report}`, ...start }]);
      }
      const rows = (await lens.list({}, 'ann')).items.map((row: any) => `${row.entity} ${row.team}`);
      expect(new Set(rows)).toEqual(
        new Set([...reported].filter((n) => teams.get(n) === joined).map((n) => `e${n} ${joined}`)),
      );
    }
    await lens.close();
  });
  await fc.assert(property, { seed: 1, numRuns: 10, endOnFailure: true });
});

it('keeps no sight for rights that are ahead of the catalog, as they are while the views reload', async () => {
  const lens = await openInstance();
  await lens.apply({ kind: 'Team', slug: 'own' }, { kind: 'Resource', slug: 'services' }, entity(0, 'own'));
  await lens.report([{ run: 'r', type: 'RunStarted', at: '2026-05-25T10:00:00Z', process: 'job', entity: 'e0' }]);
  const { index, catalog } = lens.instance.services;
  const revision = catalog.revision + 1;
  const seen = (can: boolean) =>
    sightOf({ user: 'ann', rights: { revision, can: () => can } } as never, index.table, catalog).visible;
  expect(seen(true)).toContain(1);
  await lens.apply({ ...entity(0, 'own'), status: 'moved' });
  expect(seen(false)).not.toContain(1);
  await lens.close();
});
