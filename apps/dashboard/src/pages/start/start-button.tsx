import { useState } from 'react';
import type { ReactNode } from 'react';
import type { StartForm } from '#engine/operations/get-start-form';
import { Refusal } from '#operations/refusal';
import { rest } from '../../api.js';
import { go, linkTo } from '../../place.js';
import { queries } from '../../queries.js';
import { ConfirmButton } from '../../ui/confirm.js';
import { Facts } from '../../ui/facts.js';
import { inFormWords } from './blockers.js';
import type { Field, Filled } from './values.js';

interface Props {
  form: StartForm;
  filled: Filled;
  request: { path: string; body: object };
  basis: string | null | undefined;
  disabled: boolean;
}

/** The basis as it was when the question was put. A later check must not change what the person agrees to. */
function Pinned({ basis }: Pick<Props, 'basis'>): ReactNode {
  const [pinned] = useState(basis ?? '');
  return <input type="hidden" name="basis" value={pinned} />;
}

function factOf([{ path, called, type }, value]: [Field, unknown]): [string, ReactNode] {
  const name = path[0] === 'context' ? path.join('.') : called;
  return [
    name,
    type === 'secret' ? '(secret)' : <code>{typeof value === 'string' ? value : JSON.stringify(value)}</code>,
  ];
}

export function StartButton({ form, filled, request: { path, body }, basis, disabled }: Props): ReactNode {
  async function start(fields: FormData): Promise<void> {
    try {
      const run = await rest<{ instanceUUID: string }>({ path, body: { ...body, basis: fields.get('basis') } });
      go(linkTo(['runs', run.instanceUUID]));
    } catch (error) {
      void queries.invalidateQueries({ queryKey: ['live'] });
      throw error instanceof Refusal
        ? new Refusal(error.status, error.code, error.message, inFormWords(error.hint))
        : error;
    }
  }
  const skipped = filled.body.skippedElementUuids as string[];
  const approved = form.tasks.filter(({ uuid, approvalRequired }) => approvalRequired && !skipped.includes(uuid));
  return (
    <ConfirmButton
      label="Start"
      question={`Start ${form.process.name} on ${form.entity.key}?`}
      tone="primary"
      disabled={disabled}
      act={start}
    >
      <Pinned basis={basis} />
      <Facts facts={filled.given.map(factOf)} />
      {skipped.length > 0 && <p>It skips {skipped.join(', ')}.</p>}
      {approved.length > 0 && (
        <p>If it comes to {approved.map(({ name }) => name).join(' or ')}, it waits for an approval.</p>
      )}
    </ConfirmButton>
  );
}
