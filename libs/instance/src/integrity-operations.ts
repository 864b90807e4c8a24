import { isAdmin } from '#operations/caller';
import type { Caller } from '#operations/caller';
import { Optional, nested } from '#operations/fields';
import type { Operation } from '#operations/operation';
import { Budgeted } from '#operations/paging';
import { jsonBytes } from '#operations/json';
import { Refusal } from '#operations/refusal';
import type { Integrity, Verdict } from './integrity.js';

interface Services {
  integrity: Integrity;
}

export interface Rebuilt {
  durationMs: number;
}

class NoBody {}

class RebuildInput {
  @Optional(nested(NoBody)) body?: NoBody;
}

function checkAdmin({ rights }: Caller, name: string): void {
  if (isAdmin(rights)) return;
  throw new Refusal(403, 'FORBIDDEN', `${name} needs the role admin, with no scope.`, 'Ask an admin to run it.');
}

export const verifyStore: Operation<Budgeted, Services> = {
  name: 'verify_store',
  description:
    'Check the event log, rebuild the views aside, and name each row in which the live ones differ. It reads the whole store.',
  kind: 'read',
  collection: 'admin',
  permission: 'manage:access',
  route: { method: 'GET', path: '/store/verification' },
  input: Budgeted,
  async handle({ maxBytes }, caller, { integrity }): Promise<Verdict> {
    checkAdmin(caller, 'verify_store');
    const verdict = await integrity.verify();
    let room = maxBytes - 160 - jsonBytes({ ...verdict, drift: [] });
    const drift = verdict.drift.filter((row, i) => (room -= jsonBytes(row) + 1) >= 0 || i === 0);
    return { ...verdict, drift, hasMore: verdict.hasMore || drift.length < verdict.drift.length };
  },
};

export const rebuildViews: Operation<RebuildInput, Services> = {
  name: 'rebuild_views',
  description: 'Replace the views with ones rebuilt from the event log. Other calls are answered meanwhile.',
  kind: 'write',
  idempotent: true,
  collection: 'admin',
  permission: 'manage:access',
  route: { method: 'POST', path: '/store/rebuild' },
  input: RebuildInput,
  async handle(_input, caller, { integrity }): Promise<Rebuilt> {
    checkAdmin(caller, 'rebuild_views');
    const start = performance.now();
    await integrity.rebuild();
    return { durationMs: Math.round(performance.now() - start) };
  },
};
