import type { Operation } from '#operations/operation';
import { OffsetPaged, pageOfAll } from '#operations/paging';
import { parseInput } from '#operations/parse-input';
import { answerableBy } from '../diagnosis/next-calls.js';
import { waitsOf } from '../diagnosis/steps.js';
import type { Waiting } from '../diagnosis/steps.js';
import { sideAt } from '../history/history.js';
import type { RunRow } from '../run-row.js';
import type { RunServices } from '../run-services.js';
import { compareText } from '../state/final-of.js';
import { elementNames } from '../state/progress.js';
import { sightOf } from '../visibility.js';
import { ListBody } from './list-input.js';
import { rowAt } from './list-process-runs.js';
import { selectorFor } from './match.js';

export type Decision = Pick<RunRow, 'uuid' | 'process' | 'resource' | 'entity' | 'initiator'> &
  Pick<Waiting, 'kind' | 'element' | 'since' | 'until' | 'question'>;

export const listMyDecisions: Operation<OffsetPaged, RunServices> = {
  name: 'list_my_decisions',
  description: 'The approvals, decisions and effects in doubt that wait, and that you may answer now, oldest first.',
  kind: 'read',
  collection: 'explore',
  route: { method: 'GET', path: '/me/decisions' },
  input: OffsetPaged,
  async handle(paging, caller, services) {
    const { index, catalog } = services;
    const sight = sightOf(caller, index.table, catalog);
    const body = parseInput(ListBody, { condition: ['awaitingApproval', 'inDoubt'], source: 'runlens' });
    const ids = selectorFor(body, caller, sight, services).rows({ from: -Infinity, to: Infinity }).ids();
    const decisionsOf = async (id: number): Promise<Decision[]> => {
      const target = sight.entities[index.table.columns.scope[id]!];
      if (!caller.rights.can('control:processes', target)) return [];
      const { uuid, process, resource, entity, initiator } = rowAt(index, id, target);
      const { run, attempt } = await sideAt(services, id);
      const steps = answerableBy({ run, attempt, entity: target, caller }).flatMap(
        (step) => attempt.steps.get(step) ?? [],
      );
      return waitsOf(attempt, steps, elementNames(attempt)).flatMap(({ kind, element, since, until, question }) =>
        element === undefined
          ? []
          : { uuid, process, resource, entity, initiator, kind, element, since, until, question },
      );
    };
    const decisions = (await Promise.all([...ids].map(decisionsOf))).flat();
    const oldestFirst = decisions.toSorted((a, b) => compareText(a.since, b.since) || compareText(a.uuid, b.uuid));
    return pageOfAll(oldestFirst, paging, (decision) => decision);
  },
};
