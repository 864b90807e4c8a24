import { randomUUID } from 'node:crypto';
import { ADMIN } from '#catalog/definitions';
import { ttlHours } from '#catalog/workspace-definition';
import { stateOf } from '#engine/engine';
import { namedValues } from '#engine/operations/run-process';
import { NO_WORKER } from '#engine/operations/start-subject';
import { readinessOf } from '#engine/start/readiness';
import { refuseFirst } from '#engine/start/starter';
import type { Caller } from '#operations/caller';
import { Optional, text } from '#operations/fields';
import { canonicalJson, isObject } from '#operations/json';
import type { JsonObject } from '#operations/json';
import type { Operation } from '#operations/operation';
import { DEFAULT_MAX_BYTES } from '#operations/paging';
import { Refusal, invalid } from '#operations/refusal';
import type { AgentServices } from '../agent-services.js';
import { standingOf } from './standing.js';
import { personOf, usableBy } from './templates.js';
import { entityFor, startOf } from './workspace-runs.js';
import type { Workspace } from './workspaces.js';

const HOUR_MS = 3_600_000;
/** These depend on what the provisioning will do, or on the moment. */
const NOT_KNOWN_YET = ['CONTEXT_MISSING', 'ENTITY_STATUS', 'CONCURRENCY_LIMIT'];

class CreateInput {
  @Optional(text(), "Within an agent task, the run's context.workspace.provider by default.") provider?: string;
  @Optional(namedValues, 'Of its provisioning process, by name.') parameters?: JsonObject;
  @Optional(ttlHours, "It is torn down after that. By default the template's.") ttl_hours?: number;
  @Optional(text(), 'Sent again, it gives the same workspace.') idempotency_key?: string;
}

async function providerInContext({ task }: Caller, { engine }: AgentServices): Promise<string> {
  const workspace = task && (await engine.inTurn(task.run, async (held) => stateOf(held).context.workspace));
  if (isObject(workspace) && typeof workspace.provider === 'string') return workspace.provider;
  throw invalid(
    `provider is required${task ? ", since the run's context has no workspace.provider" : ''}.`,
    'curated_get_workspace_templates lists them.',
  );
}

/** Nothing is stored of a workspace that could not be provisioned, or not torn down. */
function checkStarts(workspace: Workspace, caller: Caller, parameters: JsonObject, services: AgentServices): void {
  const { catalog, callerNamed } = services;
  const entity = Object.assign({ uuid: workspace.id }, entityFor(workspace));
  const { blockers } = readinessOf(startOf(workspace, 'provision', { caller, entity, parameters }, catalog), services);
  const hint = 'An admin has to mend the template or its processes.';
  refuseFirst(blockers.map((blocker) => (blocker.code === 'CONTEXT_MISSING' ? { ...blocker, hint } : blocker)));
  const teardown = startOf(workspace, 'teardown', { caller: callerNamed(ADMIN), entity }, catalog);
  const blocker = readinessOf(teardown, services).blockers.find(({ code }) => !NOT_KNOWN_YET.includes(code));
  if (blocker) throw new Refusal(409, blocker.code, `It could not be torn down. ${blocker.message}`, hint);
}

/** The workspace that the same key has asked for before. */
function earlierOf(keyed: Workspace['keyed'], user: string, { workspaces }: AgentServices): Workspace | undefined {
  const earlier = keyed && workspaces.ofOwner(user).find((own) => own.keyed?.key === keyed.key);
  if (!earlier || earlier.keyed!.request === keyed.request) return earlier;
  throw new Refusal(
    409,
    'IDEMPOTENCY_CONFLICT',
    `That idempotency_key has already made the workspace ${earlier.id}, with other values.`,
    'Send the same values to get that workspace, or a new idempotency_key to make another.',
  );
}

export const curatedCreateWorkspace: Operation<CreateInput, AgentServices> = {
  name: 'curated_create_workspace',
  description:
    'Start provisioning a workspace, which is torn down when its time is up. It answers at once; curated_get_workspace follows it.',
  kind: 'execute',
  collection: 'portal',
  permission: 'control:processes',
  // Only the process knows which of them are secrets. Its run holds them, masked.
  unshown: ['parameters'],
  input: CreateInput,
  async handle({ provider, parameters = {}, ttl_hours: hours, idempotency_key: key }, caller, services) {
    const { catalog, workspaces, keeper, dispatcher, sealer, now } = services;
    const reference = provider ?? (await providerInContext(caller, services));
    const id = randomUUID();
    // The agents of two runs may well think of the same key.
    const keyed =
      key === undefined
        ? undefined
        : {
            key: sealer.digest(canonicalJson([key, caller.task?.run ?? null])),
            request: sealer.digest(canonicalJson([reference, parameters, hours ?? null])),
          };
    await workspaces.change(id, 'WorkspaceRequested', () => {
      if (earlierOf(keyed, caller.user, services)) return undefined;
      const person = personOf(caller.again(), services);
      const template = catalog.of('WorkspaceTemplate').resolve(reference, usableBy(person));
      const { slug, resource, provision, teardown, maxPerUser } = template;
      const createdAt = now();
      const requested: Workspace = {
        id,
        provider: slug,
        resource,
        provision,
        teardown,
        owner: person.user,
        forRun: caller.task?.run,
        nonce: randomUUID(),
        keyed,
        createdAt,
        expiresAt: createdAt + (hours ?? template.ttlHours) * HOUR_MS,
        round: 1,
      };
      checkStarts(requested, person, parameters, services);
      const held = workspaces.heldBy(person.user, slug);
      if (held.length < maxPerUser) return requested;
      const [first] = held
        .filter(({ forRun }) => !caller.task || forRun === caller.task.run)
        .toSorted((a, b) => a.expiresAt - b.expiresAt);
      throw new Refusal(
        409,
        'WORKSPACE_LIMIT',
        `${person.user} holds ${held.length} of ${slug}, and may hold ${maxPerUser}.`,
        first
          ? `End one, and wait for its teardown: curated_end_workspace with ${JSON.stringify({ workspace_uuid: first.id })}`
          : `Only ${person.user} can end one. curated_get_workspace_templates lists them, and you may attach one.`,
      );
    });
    const workspace = workspaces.withId(id) ?? earlierOf(keyed, caller.user, services)!;
    // Also for an earlier call, which may have died before this. Its run has a key of its own.
    if (workspace.id === id || !(workspace.provisioned ?? workspace.ended))
      await keeper.provision(workspace, personOf(caller, services), parameters);
    return {
      ...(await standingOf(workspaces.withId(workspace.id)!, DEFAULT_MAX_BYTES, caller, services)),
      ...(!dispatcher.isHeard && { hints: [NO_WORKER] }),
    };
  },
};
