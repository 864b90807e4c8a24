import { CatalogSight } from '#catalog/catalog-sight';
import { RETENTION_SLUG } from '#catalog/retention-definition';
import { Optional, integer, oneOf } from '#operations/fields';
import type { JsonObject } from '#operations/json';
import type { Operation } from '#operations/operation';
import { Budgeted, DEFAULT_LIMIT, MAX_LIMIT, fitRows, fits } from '#operations/paging';
import { invalid } from '#operations/refusal';
import type { EngineServices } from '../engine-services.js';
import { brokenReferences } from './broken-references.js';
import type { Broken } from './broken-references.js';
import { definedThings } from './defined-things.js';
import type { StaleThings } from './stale-things.js';
import { unfinishedRuns } from './unfinished-runs.js';

const SECTIONS = ['broken', 'activeRuns', 'stalePlans', 'staleSkills', 'processes', 'relations'] as const;
type Section = (typeof SECTIONS)[number];

const USUAL_ROWS = 5;
const NAMED_SILENCES = 3;

class StateInput extends Budgeted {
  @Optional(oneOf(SECTIONS), 'Give the rows of this list alone.') section?: Section;
  @Optional(integer(1, MAX_LIMIT), `Rows of each list. Default ${USUAL_ROWS}, with section ${DEFAULT_LIMIT}.`)
  limit?: number;
  @Optional(integer(0), 'With section.', 0) offset!: number;
}

interface StateServices extends EngineServices, StaleThings {
  notifier: { problems(): Promise<Broken[]> };
}

export const getProjectState: Operation<StateInput, StateServices> = {
  name: 'get_project_state',
  description:
    'One snapshot of the whole: what is defined and how it is related, broken references, failing notifications, active runs with what blocks them, stale plans and skills, and view lag. Counts, and the rows that matter most.',
  kind: 'read',
  collection: 'explore',
  route: { method: 'GET', path: '/project-state' },
  input: StateInput,
  async handle({ section, limit = section ? DEFAULT_LIMIT : USUAL_ROWS, offset, maxBytes }, caller, services) {
    if (offset > 0 && !section) throw invalid('offset needs a section.', `Set it to one of ${SECTIONS.join(', ')}.`);
    const { catalog, follower, silences } = services;
    // How far behind the views are tells of everyone's activity.
    const viewLagEvents = caller.rights.can('read') ? await follower.lag() : null;
    const undelivered = caller.rights.can('read') ? await services.notifier.problems() : [];
    // Nothing is awaited between here and the counting of runs, so that all counts are of one moment.
    const sight = CatalogSight.of(caller, catalog);
    const { definitions, relations, processes } = definedThings(caller, sight);
    const broken = undelivered.concat(brokenReferences(caller, sight, services));
    const byProblem: Record<string, number> = {};
    for (const { problem } of broken) byProblem[problem] = (byProblem[problem] ?? 0) + 1;
    const { logs = null, runs = null } = catalog.of('Retention').withKey(RETENTION_SLUG) ?? {};
    const silent = silences().filter(({ entities }) => sight.seesAll || entities.some(sight.sees));
    const hints = [
      ...(sight.seesAll ? [] : ['This is what you may see. Dormant relations and view lag need global read rights.']),
      ...silent.slice(0, NAMED_SILENCES).map(({ hint }) => hint),
      ...(silent.length > NAMED_SILENCES ? [`${silent.length} sources are stale in all.`] : []),
    ];
    const page = (all: unknown[]): { total: number; items: unknown[] } => ({
      total: all.length,
      items: all.slice(offset, offset + limit),
    });
    const lists = {
      broken: { byProblem, ...page(broken) },
      stalePlans: page(services.stalePlans(caller)),
      staleSkills: page(services.staleSkills(caller)),
      activeRuns: await unfinishedRuns(offset, limit, caller, services),
      processes: page(processes),
      relations: page(relations),
    };

    const answerWith = (rows: number): JsonObject => {
      const answer: JsonObject = { definitions };
      const omitted: JsonObject = {};
      for (const name of SECTIONS) {
        const { total, items, ...counts } = lists[name];
        const shown = (section ?? name) === name ? items.slice(0, rows) : [];
        answer[name] = { total, ...counts, items: shown };
        const left = total - shown.length - (section === name ? offset : 0);
        if (left > 0) omitted[name] = left;
      }
      const how =
        section && section in omitted
          ? `Go on with offset ${offset + rows}, or name another section.`
          : 'Name a list as section, and page it with limit and offset.';
      return {
        ...answer,
        viewLagEvents,
        retention: { logs, runs },
        hints,
        ...(Object.keys(omitted).length > 0 && { omitted: { ...omitted, how } }),
      };
    };
    const answer = fitRows(limit, maxBytes, answerWith);
    return section || fits(answer, maxBytes) ? answer : answerWith(0);
  },
};
