import { CatalogSight } from '#catalog/catalog-sight';
import type { Catalog } from '#catalog/catalog';
import { keyOf } from '#catalog/definitions';
import type { Defined } from '#catalog/definitions';
import type { Sealer } from '#event-log/sealer';
import { Redactor } from '#evidence/redactor';
import { PERMISSIONS, isAdmin } from '#operations/caller';
import type { Caller, Origin } from '#operations/caller';
import { isoTime } from '#operations/duration';
import { Optional, Required, nested, oneOf, text } from '#operations/fields';
import { jsonBytes, stringOf } from '#operations/json';
import type { Operation } from '#operations/operation';
import { Budgeted, DEFAULT_MAX_BYTES, OffsetPaged, pageOfAll } from '#operations/paging';
import { Refusal, notFound } from '#operations/refusal';
import type { Outcome } from '#operations/toolbox';
import type { Confirmation, Confirmations } from './confirmations.js';
import type { Tokens } from './tokens.js';

/** Only one who can change something can have a call held, or reason to look at one. */
const CHANGERS = PERMISSIONS.filter((permission) => !permission.startsWith('read'));

export interface ConfirmationServices {
  catalog: Catalog;
  confirmations: Confirmations;
  tokens: Tokens;
  sealer: Sealer;
  now: () => number;
  /** Makes a held call as the one who sent it, with what they hold now. */
  carryOut(this: void, origin: Origin, tool: string, args: unknown): Promise<Outcome>;
}

export interface ConfirmationRow {
  id: string;
  /** `approved` without an outcome is still under way, or was cut off. */
  status: 'pending' | 'expired' | 'approved' | 'rejected';
  user: string;
  tool: string;
  arguments: unknown;
  /** What the UUIDs among the arguments stand for. */
  names?: string[];
  requestedAt: string;
  expiresAt: string;
  decidedBy?: string;
  comment?: string;
  outcome?: { status: number } & Outcome['body'];
}

const mayDecide = ({ origin }: Confirmation, { user, rights }: Caller): boolean =>
  origin.user === user || isAdmin(rights);

function namesIn(args: unknown, caller: Caller, catalog: Catalog): string[] | undefined {
  const names = Object.values(args ?? {}).flatMap((value) =>
    (['Process', 'Entity'] as const)
      .flatMap((kind): Defined[] => [catalog.of(kind).withUuid(stringOf(value).toLowerCase()) ?? []].flat())
      .filter(CatalogSight.of(caller, catalog).sees)
      .map((item) => `${item.kind} ${keyOf(item)}`),
  );
  return names.length > 0 ? names : undefined;
}

function rowOf(
  held: Confirmation,
  caller: Caller,
  maxBytes: number,
  { catalog, sealer, now }: ConfirmationServices,
): ConfirmationRow {
  const { id, origin, tool, decision, requestedAt, expiresAt } = held;
  const within = (value: unknown, bytes: number): unknown =>
    jsonBytes(value ?? null) > bytes ? `${jsonBytes(value)} bytes. Raise maxBytes in get_confirmation.` : value;
  const outcome = held.outcome === undefined ? undefined : (sealer.openJson(held.outcome) as Outcome);
  // The answer may be a new token, which is for the one who asked, or for whoever holds the folder.
  const holdsFolder = caller.token === undefined && caller.within === undefined;
  const isSender = caller.token === origin.token && (caller.token !== undefined || origin.within !== undefined);
  const isOwn = caller.user === origin.user && (isSender || holdsFolder);
  const response = isOwn ? outcome?.body.response : new Redactor().value(outcome?.body.response);
  return {
    id,
    status: decision ? (decision.approved ? 'approved' : 'rejected') : expiresAt > now() ? 'pending' : 'expired',
    user: origin.user,
    tool,
    arguments: within(held.arguments, maxBytes * (outcome ? 0.3 : 0.9) - 300),
    names: namesIn(held.arguments, caller, catalog),
    requestedAt: isoTime(requestedAt),
    expiresAt: isoTime(expiresAt),
    decidedBy: decision?.by,
    comment: decision?.comment,
    outcome: outcome && {
      status: outcome.status,
      error: outcome.body.error,
      response: within(response, maxBytes * 0.6),
    },
  };
}

function heldFor(id: string, caller: Caller, { confirmations }: ConfirmationServices): Confirmation {
  const held = confirmations.withId(id.trim().toLowerCase());
  if (held && mayDecide(held, caller)) return held;
  throw notFound('Confirmation', id, "runlens confirm and the dashboard's Tools page list those that are pending.");
}

export const listConfirmations: Operation<OffsetPaged, ConfirmationServices> = {
  name: 'list_confirmations',
  description: 'The held calls that you may confirm, oldest first.',
  kind: 'read',
  collection: 'confirm',
  permission: CHANGERS,
  route: { method: 'GET', path: '/confirmations' },
  input: OffsetPaged,
  handle: (paging, caller, services) =>
    pageOfAll(
      services.confirmations.pending().filter((held) => mayDecide(held, caller)),
      paging,
      (held) => rowOf(held, caller, paging.maxBytes / 2, services),
    ),
};

class GetInput extends Budgeted {
  @Required(text()) confirmation_id!: string;
}

export const getConfirmation: Operation<GetInput, ConfirmationServices> = {
  name: 'get_confirmation',
  description: 'Whether a held call was confirmed, and what it answered.',
  kind: 'read',
  collection: 'confirm',
  permission: CHANGERS,
  route: { method: 'GET', path: '/confirmations/:confirmation_id' },
  input: GetInput,
  handle: ({ confirmation_id: id, maxBytes }, caller, services) =>
    rowOf(heldFor(id, caller, services), caller, maxBytes, services),
};

class DecideBody {
  @Required(oneOf(['approve', 'reject'])) decision!: string;
  @Optional(text(1000)) comment?: string;
}

class DecideInput {
  @Required(text()) confirmation_id!: string;
  @Required(nested(DecideBody)) body!: DecideBody;
}

export const decideConfirmation: Operation<DecideInput, ConfirmationServices> = {
  name: 'decide_confirmation',
  description:
    'For a person: approve a held call, which carries it out, or reject it. The token that sent it cannot approve it.',
  kind: 'execute',
  destructive: true,
  collection: 'confirm',
  permission: CHANGERS,
  route: { method: 'POST', path: '/confirmations/:confirmation_id/decision' },
  input: DecideInput,
  async handle({ confirmation_id: id, body: { decision, comment } }, caller, services) {
    const { confirmations, tokens, carryOut } = services;
    const held = heldFor(id, caller, services);
    const approved = decision === 'approve';
    if (approved && held.origin.token !== undefined && tokens.lineOf(caller.token).includes(held.origin.token)) {
      throw new Refusal(
        403,
        'FORBIDDEN',
        'Neither the token that sent a call, nor one that it made, can approve it.',
        `Ask a person to approve it on the dashboard's Tools page, signed in with another token, or to run: runlens confirm ${held.id}`,
      );
    }
    const verdict = { approved, by: caller.user, comment: comment && new Redactor().text(comment) };
    const decided = await confirmations.decide(held.id, verdict, ({ origin, tool }, args) =>
      carryOut(origin, tool, args),
    );
    return rowOf(decided, caller, DEFAULT_MAX_BYTES, services);
  },
};
