import { createInterface } from 'node:readline/promises';
import type { ConfirmationRow } from '#access/confirmation-operations';
import { Refusal } from '#operations/refusal';
import { ROOMY, allPages, withCalls } from '../connect.js';
import { UsageError } from '../settings.js';
import type { Settings } from '../settings.js';
import { clock, localZone, note, plainJson, print, printJson, table } from '../terminal.js';

interface Options {
  yes?: boolean;
  reject?: boolean;
  comment?: string;
  json?: boolean;
}

const namesOf = ({ names }: ConfirmationRow): string => (names ? `(${names.join(', ')}) ` : '');

async function list(settings: Settings, json: boolean | undefined): Promise<void> {
  const items = await withCalls(settings, (call) => allPages<ConfirmationRow>(call, 'list_confirmations', {}));
  if (json) return printJson({ items, total: items.length });
  if (items.length === 0) return print('No call awaits confirmation.');
  const time = clock(localZone());
  const rows = items.map((held) => [
    held.id,
    held.user,
    time(held.expiresAt),
    held.tool,
    `${namesOf(held)}${plainJson(held.arguments)}`,
  ]);
  print(...(await table(['ID', 'USER', 'EXPIRES', 'TOOL', 'ARGUMENTS'], rows)));
}

async function agrees(held: ConfirmationRow): Promise<boolean> {
  note(`${held.user} asks for ${held.tool} with:`, namesOf(held) + plainJson(held.arguments, 2));
  if (!process.stdin.isTTY) throw new UsageError('There is no terminal to ask on. Add --yes or --reject.');
  const lines = createInterface({ input: process.stdin, output: process.stderr });
  return /^y(?:es)?$/i.test((await lines.question('Carry it out? [y/N] ').finally(() => lines.close())).trim());
}

export async function confirm(
  settings: Settings,
  { yes, reject, comment, json }: Options,
  id?: string,
): Promise<number | void> {
  if (yes && reject) throw new UsageError('Give --yes or --reject, not both.');
  if (id === undefined && (yes ?? reject)) throw new UsageError('Give the id of the call. runlens confirm lists them.');
  if (id === undefined) return list(settings, json);
  // The data folder is let go while the person reads.
  const held = await withCalls(settings, (call) =>
    call<ConfirmationRow>('get_confirmation', { confirmation_id: id, ...ROOMY }),
  );
  if (held.status === 'pending' && !yes && !reject && !(await agrees(held))) {
    note('It is still pending.');
    return 1;
  }
  const body = { decision: reject ? 'reject' : 'approve', comment };
  const decided = await withCalls(settings, (call) =>
    call<ConfirmationRow>('decide_confirmation', { confirmation_id: id, body }),
  );
  const { outcome, tool } = decided;
  if (outcome?.error) throw Refusal.from({ status: outcome.status, ...outcome.error });
  if (json) printJson(decided);
  else print(outcome ? `Carried out ${tool}: ${plainJson(outcome.response)}` : `Rejected ${tool}.`);
}
