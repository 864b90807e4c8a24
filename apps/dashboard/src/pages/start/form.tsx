import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { useEffect, useState } from 'react';
import type { ReactNode } from 'react';
import type { StartForm } from '#engine/operations/get-start-form';
import type { ReadinessAnswer } from '#engine/operations/run-process';
import { at, rest } from '../../api.js';
import { ROOMY } from '../../every-item.js';
import { linkTo } from '../../place.js';
import { useSettled } from '../../settled.js';
import { Card } from '../../ui/layout.js';
import { Hints, Problem } from '../../ui/states.js';
import { OtherBlocker, isAbout } from './blockers.js';
import { FieldRow } from './field-row.js';
import { StartButton } from './start-button.js';
import { fieldsOf, fill, textOf } from './values.js';
import type { Entries, Field } from './values.js';

/** Browsers keep randomUUID from a page that is served without TLS. */
const newKey = (): string => `page-${crypto.getRandomValues(new Uint32Array(4)).join('-')}`;

export function Form({ form, reload }: { form: StartForm; reload: () => unknown }): ReactNode {
  const [entries, setEntries] = useState<Entries>({ texts: new Map(), asJson: new Set(), skipped: new Set() });
  // One key for the life of the form: however often its start is sent, there is one run.
  const [idempotencyKey] = useState(newKey);
  const [fields, filled] = [fieldsOf(form), fill(form, entries)];
  const body = { ...filled.body, idempotencyKey };
  const path = at`/resources/${form.entity.resource}/entities/${form.entity.uuid}/processes/${form.process.uuid}`;
  const typed = JSON.stringify({ ...body, ...ROOMY, all: true });
  const asked = useSettled(typed);
  const { data, error, refetch, isPlaceholderData } = useQuery({
    queryKey: ['live', path, asked],
    queryFn: ({ signal }) => rest<ReadinessAnswer>({ path: `${path}/readiness`, body: JSON.parse(asked), signal }),
    placeholderData: keepPreviousData,
    // The key holds the secrets that were typed.
    gcTime: 0,
  });
  const { blockers = [], basis, instanceUUID, hints } = data ?? {};
  // Another basis means other definitions, which may have other fields.
  useEffect(() => {
    if (basis) reload();
  }, [basis, reload]);

  const others = blockers.filter((blocker) => !fields.some((field) => isAbout(blocker, field)));
  const toMend = fields.filter((field) => filled.faults.has(field.id) || blockers.some((one) => isAbout(one, field)));
  const isChecked = data !== undefined && !isPlaceholderData && asked === typed && !error;
  const isReady = isChecked && data.ready && toMend.length === 0;
  function verdict(): string {
    if (error) return 'It could not be checked.';
    if (!isChecked) return 'Checking…';
    if (isReady) return data.approvalRequired ? 'Ready. It has a task that needs an approval.' : 'Ready.';
    return toMend.length > 0
      ? `Not ready. Mend ${toMend.map(({ called }) => called).join(', ')}.`
      : `Not ready. ${others[0]?.message ?? ''}`;
  }

  const tick = (set: 'asJson' | 'skipped', id: string, label: ReactNode): ReactNode => (
    <label key={id}>
      <input
        type="checkbox"
        checked={entries[set].has(id)}
        onChange={({ target: { checked } }) =>
          setEntries((was) => ({
            ...was,
            [set]: new Set(checked ? [...was[set], id] : [...was[set]].filter((one) => one !== id)),
          }))
        }
      />
      {label}
    </label>
  );
  const row = (field: Field): ReactNode => (
    <FieldRow
      key={field.id}
      field={field}
      text={textOf(field, entries)}
      blocker={
        filled.faults.has(field.id)
          ? { message: filled.faults.get(field.id)!, hint: '' }
          : blockers.find((one) => isAbout(one, field))
      }
      onText={(text) => setEntries((was) => ({ ...was, texts: new Map(was.texts).set(field.id, text) }))}
    >
      {field.path[0] === 'context' &&
        field.type === 'string' &&
        tick('asJson', field.id, <span className="dim">Read as JSON</span>)}
    </FieldRow>
  );
  const group = (title: string, own: Field[]): ReactNode =>
    own.length > 0 && (
      <Card key={title} title={title}>
        {own.map(row)}
      </Card>
    );
  const under = (part: string): Field[] => fields.filter((field) => field.path[0] === part);

  return (
    <>
      {group('Parameters', under('selectedProperties'))}
      {group('Context', under('context'))}
      {form.tasks
        .filter(({ uuid }) => !entries.skipped.has(uuid))
        .map(({ uuid }) =>
          group(
            `Task ${uuid}`,
            fields.filter(({ task }) => task === uuid),
          ),
        )}
      {form.skippable.length > 0 && (
        <Card title="Skip">
          <div className="start-skips">
            {form.skippable.map(({ id, name, type }) =>
              tick(
                'skipped',
                id,
                <span>
                  {name} <span className="dim">{type}</span>
                </span>,
              ),
            )}
          </div>
        </Card>
      )}
      {others.map((blocker) => (
        <OtherBlocker key={blocker.message} {...blocker} />
      ))}
      <Hints hints={hints?.filter((hint) => !hint.startsWith('Call run_process'))} />
      {error && <Problem error={error} retry={() => void refetch()} />}
      <div className="card start-verdict">
        <p role="status">
          {instanceUUID ? (
            <a href={linkTo(['runs', instanceUUID])}>This form has started its run. Open it.</a>
          ) : (
            <strong>{verdict()}</strong>
          )}
        </p>
        <StartButton
          form={form}
          filled={filled}
          request={{ path: `${path}/run`, body }}
          basis={basis}
          disabled={!isReady || instanceUUID !== undefined}
        />
      </div>
    </>
  );
}
