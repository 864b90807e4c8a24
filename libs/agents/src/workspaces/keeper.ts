import { bindingsOn } from '#catalog/definition-operations';
import { ADMIN } from '#catalog/definitions';
import type { Defined } from '#catalog/definitions';
import type { EngineServices } from '#engine/engine-services';
import { WriteQueue } from '#event-log/write-queue';
import type { Caller } from '#operations/caller';
import type { JsonObject } from '#operations/json';
import { Refusal } from '#operations/refusal';
import { START_ABANDONED } from '#runs/engine-events';
import { RUN_STREAM } from '#runs/events';
import { endingOf, entityFor, entityOf, runOf, startOf, withPathChecked } from './workspace-runs.js';
import type { Workspace, Workspaces } from './workspaces.js';

const EVERY_MS = 1000;
/** A call that has not started its provisioning by then is taken to have died. */
const START_WITHIN_MS = 60_000;
const PASSING = ['CONCURRENCY_LIMIT', 'ALREADY_RUNNING'];

interface KeeperServices extends EngineServices {
  workspaces: Workspaces;
  callerNamed(this: void, user: string): Caller;
  onFault(this: void, error: unknown): void;
}

/** Takes each workspace from its request to its teardown. Any step may be repeated, and by several nodes at once. */
export class Keeper {
  private readonly queue: WriteQueue;
  private timer: NodeJS.Timeout | undefined;
  private tending: Promise<void> | undefined;

  constructor(private readonly services: KeeperServices) {
    this.queue = new WriteQueue(() => services.follower.catchUp());
  }

  start(): void {
    const tick = (): void => {
      this.tending ??= this.tend().finally(() => (this.tending = undefined));
    };
    this.timer ??= setInterval(tick, EVERY_MS).unref();
    tick();
  }

  async stop(): Promise<void> {
    clearInterval(this.timer);
    this.timer = undefined;
    await this.tending;
  }

  /** Does all that is due. Trouble with one workspace does not hold up the others. */
  async tend(): Promise<void> {
    const { workspaces, onFault } = this.services;
    for (const { id } of workspaces.held()) await this.advance(id).catch(onFault);
  }

  /** For a workspace whose request is stored, so that a teardown is owed before anything is made. */
  async provision(workspace: Workspace, caller: Caller, parameters: JsonObject): Promise<void> {
    const { starter, catalog } = this.services;
    try {
      const entity = await this.ensureEntity(workspace);
      await starter.start(startOf(workspace, 'provision', { caller, entity, parameters }, catalog));
    } catch (error) {
      if (error instanceof Refusal) await this.end(workspace.id, 'failed');
      throw error;
    }
  }

  /** Begins its teardown, or where that has failed, another. */
  async end(id: string, cause: 'ended' | 'failed'): Promise<Workspace> {
    await this.advance(id);
    await this.markEnded(id, cause);
    await this.services.workspaces.change(id, 'TeardownRepeated', ({ tornDown, round }) =>
      tornDown?.ok === false ? { round: round + 1, blocked: null, tornDown: null } : undefined,
    );
    return this.advance(id);
  }

  /** Ends a deleted user's workspaces, and keeps them from a namesake. */
  async retire(user: string): Promise<void> {
    const { workspaces, now } = this.services;
    for (const { id } of workspaces.ofOwner(user))
      await workspaces.change(id, 'WorkspaceEnded', ({ ended = { at: now(), cause: 'ownerDeleted' } }) => ({
        ended,
        ownerDeleted: true,
      }));
  }

  /** For a run that has been purged. Its outcome is recorded first, so that no keeper stores what it read before. */
  async purgeStoreOf(run: string): Promise<void> {
    const { workspaces } = this.services;
    const workspace = workspaces.all().find((own) => runOf(own, 'provision') === run);
    if (!workspace) return;
    if (!workspace.provisioned) await this.followProvisioning(workspace);
    await workspaces.purgeStore(workspace.id);
  }

  advance(id: string): Promise<Workspace> {
    const { workspaces, now } = this.services;
    const current = (): Workspace => workspaces.withId(id)!;
    return this.queue.run(id, async () => {
      if (!current().provisioned) await this.followProvisioning(current());
      if (current().provisioned?.ok === false) await this.markEnded(id, 'failed');
      if (current().expiresAt <= now()) await this.markEnded(id, 'expired');
      if (current().ended && !current().provisioned) await this.haltProvisioning(current());
      if (current().ended && current().provisioned && !current().tornDown) await this.followTeardown(current());
      return current();
    });
  }

  private markEnded(id: string, cause: NonNullable<Workspace['ended']>['cause']): Promise<Workspace> {
    const { workspaces, now } = this.services;
    return workspaces.change(id, 'WorkspaceEnded', ({ ended }) =>
      ended ? undefined : { ended: { at: now(), cause } },
    );
  }

  private async followProvisioning(workspace: Workspace): Promise<void> {
    const { workspaces, now } = this.services;
    const ending = await endingOf(runOf(workspace, 'provision'), this.services);
    if (ending === 'absent' && workspace.createdAt + START_WITHIN_MS <= now())
      await this.markEnded(workspace.id, 'failed');
    if (typeof ending === 'string') return;
    await workspaces.change(workspace.id, 'ProvisioningEnded', ({ provisioned }) =>
      provisioned ? undefined : { provisioned: withPathChecked(ending) },
    );
  }

  /** The teardown waits for this run's end, or the two would race. */
  private async haltProvisioning(workspace: Workspace): Promise<void> {
    const { engine, log, workspaces, now } = this.services;
    const uuid = runOf(workspace, 'provision');
    const { state, expired } = await engine.inTurn(uuid, async (held) => {
      // A start that is on its way now fails to append, is checked again, and finds the workspace ended.
      if (!held.state && !held.expired)
        await log.append(RUN_STREAM + uuid, held.revision, [{ type: START_ABANDONED, version: 1, data: {} }]);
      return held;
    });
    if (!state && !expired) {
      await this.removeEntity(workspace);
      const provisioned = { ok: false, fault: 'Its provisioning was never started.', store: {} };
      await workspaces.change(workspace.id, 'ProvisioningEnded', (own) =>
        own.provisioned ? undefined : { provisioned, tornDown: { ok: true, at: now() } },
      );
    } else if (state && !state.status && !state.ending) {
      await engine.submit(uuid, { type: 'stop', by: ADMIN, comment: 'Its workspace has ended.' }).catch((error) => {
        // It has ended by itself meanwhile.
        if (!(error instanceof Refusal)) throw error;
      });
    }
  }

  private async followTeardown(workspace: Workspace): Promise<void> {
    const { workspaces, now } = this.services;
    const ending = await endingOf(runOf(workspace, 'teardown'), this.services);
    if (ending === 'running') return;
    const isOpen = ({ round, tornDown }: Workspace): boolean => round === workspace.round && !tornDown;
    if (ending === 'absent') {
      const blocked = await this.startTeardown(workspace);
      await workspaces.change(workspace.id, 'TeardownBlocked', (own) =>
        isOpen(own) && (own.blocked ?? null) !== blocked ? { blocked } : undefined,
      );
      return;
    }
    const { ok, fault } = ending;
    if (ok) await this.removeEntity(workspace);
    await workspaces.change(workspace.id, 'TeardownEnded', (own) =>
      isOpen(own) ? { tornDown: { ok, fault, at: now() } } : undefined,
    );
  }

  /** Gives what an admin has to mend before it can start, if anything. */
  private async startTeardown(workspace: Workspace): Promise<string | null> {
    const { starter, catalog, callerNamed } = this.services;
    try {
      const entity = await this.ensureEntity(workspace);
      await starter.start(startOf(workspace, 'teardown', { caller: callerNamed(ADMIN), entity }, catalog));
      return null;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return PASSING.includes(error.code) ? null : `Its teardown cannot start. ${error.message}`;
    }
  }

  /** Also where someone has deleted it meanwhile. */
  private ensureEntity(workspace: Workspace): Promise<Defined<'Entity'>> {
    return this.services.catalog.change((draft) => {
      draft.of('Resource').resolve(workspace.resource, ({ slug }) => slug === workspace.resource);
      if (this.services.workspaces.withId(workspace.id)!.tornDown?.ok)
        throw new Refusal(409, 'WORKSPACE_GONE', 'The workspace has been ended meanwhile.', 'Create another.');
      return entityOf(workspace, draft) ?? draft.define<'Entity'>(entityFor(workspace));
    });
  }

  private removeEntity(workspace: Workspace): Promise<void> {
    return this.services.catalog.change((draft) => {
      const entity = entityOf(workspace, draft);
      if (entity) for (const each of [entity, ...bindingsOn(entity, draft)]) draft.delete(each);
    });
  }
}
