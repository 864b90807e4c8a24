import { useId } from 'react';
import type { ChangeEvent, ReactNode } from 'react';
import type { SearchRow } from '#catalog/explore/search-catalog';
import type { Blocker } from '#engine/start/start-request';
import type { Page } from '#operations/paging';
import { useAnswer } from '../../queries.js';
import { useSettled } from '../../settled.js';
import { inFormWords } from './blockers.js';
import type { Field } from './values.js';

const HELP: Partial<Record<Field['type'], string>> = {
  list: 'One item a line, or a JSON array.',
  date: 'Such as 2026-05-25 or 2026-05-25T12:00:00Z.',
  secret: 'One line. It is stored encrypted, and never shown.',
};

function Candidates({ id, resource, text }: { id: string; resource: string | undefined; text: string }): ReactNode {
  const value = useSettled(text.slice(text.indexOf('/') + 1).trim());
  const where = value ? { field: 'slug', op: 'contains', value } : undefined;
  const body = { resource, where, fields: ['resource'] };
  const { data } = useAnswer<Page<SearchRow>>({ path: '/catalog/query', body }, { keep: true });
  return (
    <datalist id={id}>
      {data?.items.map((row) => (
        <option key={row.uuid} value={`${row.resource}/${row.slug}`} />
      ))}
    </datalist>
  );
}

interface Props {
  field: Field;
  text: string;
  blocker: Pick<Blocker, 'message' | 'hint'> | undefined;
  onText(this: void, text: string): void;
  /** Stands under the control. */
  children?: ReactNode;
}

export function FieldRow({ field, text, blocker, onText, children }: Props): ReactNode {
  const id = useId();
  const { type, label, required, readOnly, description, values = ['true', 'false'] } = field;
  const shared = {
    id,
    value: text,
    disabled: readOnly,
    'aria-required': required,
    'aria-invalid': blocker !== undefined,
    'aria-describedby': `${id}-note`,
    onChange: ({ target }: ChangeEvent<{ value: string }>) => onText(target.value),
  };
  function control(): ReactNode {
    if (type === 'enum' || type === 'boolean')
      return (
        <select {...shared}>
          <option value="">(not given)</option>
          {values.map((value) => (
            <option key={value} value={value}>
              {value}
            </option>
          ))}
        </select>
      );
    if (type === 'list' || type === 'json' || (typeof field.default === 'string' && field.default.includes('\n')))
      return <textarea {...shared} rows={3} spellCheck={false} />;
    if (type === 'secret') return <input {...shared} type="password" autoComplete="new-password" />;
    return (
      <input
        {...shared}
        autoComplete="off"
        autoCapitalize="off"
        spellCheck={false}
        list={type === 'entity' ? `${id}-list` : undefined}
      />
    );
  }
  return (
    <div className="start-field">
      <div>
        <label htmlFor={id}>{label}</label>
        <span className="dim">
          {[type, readOnly ? 'read-only' : required && 'required'].filter(Boolean).join(', ')}
        </span>
      </div>
      <div className="start-control">
        {control()}
        {type === 'entity' && !readOnly && <Candidates id={`${id}-list`} resource={field.resource} text={text} />}
        {children}
      </div>
      <div id={`${id}-note`} aria-live="polite">
        {blocker ? (
          <p className="notice warn">
            <strong>{blocker.message}</strong> {inFormWords(blocker.hint)} {HELP[type]}
          </p>
        ) : (
          <p className="dim">
            {description} {HELP[type]}
          </p>
        )}
      </div>
    </div>
  );
}
