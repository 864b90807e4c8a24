import type { Draft } from '#catalog/catalog';
import { isAdmin } from '#operations/caller';
import type { Caller } from '#operations/caller';
import { Optional, Required, listOf, nested, text } from '#operations/fields';
import type { Operation } from '#operations/operation';
import { runUuidFor } from '#runs/report/recorder';
import { digest } from '#runs/report/stored-form';
import { subjectOf, teamNamed } from '#runs/report/subjects';
import type { RunServices } from '#runs/run-services';
import type { Registration } from './sync.js';

export const MAX_REGISTRATIONS = 100;

class EventName {
  @Required(text()) run!: string;
  @Required(text()) id!: string;
}

class FindBody {
  @Required(listOf(nested(EventName))) events!: EventName[];
}

class FindInput {
  @Required(nested(FindBody)) body!: FindBody;
}

export function hasEvents(events: EventName[], { user }: Caller, { runs }: RunServices): Promise<boolean[]> {
  return Promise.all(
    events.map(async ({ run, id }) => {
      const [{ identities, removed }, identity] = [await runs.load(runUuidFor(user, run)), digest(`id ${id}`)];
      return identities.has(identity) || (removed?.expired?.marks.includes(identity) ?? false);
    }),
  );
}

export const findReportedEvents: Operation<FindInput, RunServices> = {
  name: 'find_reported_events',
  description: 'Whether you have already reported each of these events, named by its run key and id.',
  kind: 'read',
  collection: 'operate',
  permission: 'report:runs',
  unshown: ['body'],
  route: { method: 'POST', path: '/run-events/query' },
  input: FindInput,
  handle: async ({ body }, caller, services) => ({ found: await hasEvents(body.events, caller, services) }),
};

class EntityName implements Registration {
  @Required(text(), 'RESOURCE/SLUG.') entity!: string;
  @Optional(text()) entityName?: string;
  @Optional(text(), 'For a new entity; from an admin also for one that has none.') team?: string;
}

class RegisterBody {
  @Required(listOf(nested(EntityName), MAX_REGISTRATIONS)) entities!: EntityName[];
}

class RegisterInput {
  @Required(nested(RegisterBody)) body!: RegisterBody;
}

/** Gives the references of those that are left with no team. */
export function register(entities: Registration[], draft: Draft, caller: Caller): string[] {
  return entities.flatMap((given) => {
    const entity = draft.of('Entity').withUuid(subjectOf(given, draft, caller).entity!)!;
    if (entity.team !== undefined) return [];
    // A team changes who sees the runs that the entity has already.
    if (given.team === undefined || !isAdmin(caller.rights)) return [given.entity];
    draft.define<'Entity'>(Object.assign({}, entity, { team: teamNamed(given.team, draft).slug }));
    return [];
  });
}

export const registerEntities: Operation<RegisterInput, RunServices> = {
  name: 'register_entities',
  description: 'Register entities before they have a run, as a report would. Answers with those that have no team.',
  kind: 'write',
  idempotent: true,
  collection: 'operate',
  permission: 'report:runs',
  route: { method: 'POST', path: '/entities/registrations' },
  input: RegisterInput,
  handle: async ({ body }, caller, { catalog }) => ({
    withoutTeam: await catalog.change((draft) => register(body.entities, draft, caller)),
  }),
};
