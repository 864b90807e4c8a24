import { useId, useState } from 'react';
import type { ReactNode } from 'react';
import type { GroupsAnswer } from '#runs/query/list-process-runs';
import { go, linkHere, usePlace, useZone } from '../../place.js';
import type { Params } from '../../place.js';
import { useAnswer } from '../../queries.js';
import { timeText } from '../../ui/facts.js';
import { ALL_TIME, FIRST_PAGE, listRequest, valuesOf } from './address.js';
import './fields.css';

const WINDOWS = new Map([
  ['1h', 'Last hour'],
  ['24h', 'Last 24 hours'],
  ['today', 'Today'],
  ['yesterday', 'Yesterday'],
  ['7d', 'Last 7 days'],
  ['30d', 'Last 30 days'],
  ['90d', 'Last 90 days'],
  [ALL_TIME, 'All time'],
]);

export const change = (changes: Params): void => go(linkHere({ ...changes, ...FIRST_PAGE }));

interface TextProps {
  label: string;
  value: string;
  placeholder?: string;
  choices?: readonly string[];
  onFocus?(this: void): void;
  commit(this: void, value: string): void;
}

/** What is typed counts on Enter, on leaving the field, or on picking a choice. */
export function TextField({ label, value, placeholder, choices, onFocus, commit }: TextProps): ReactNode {
  const [draft, setDraft] = useState<string>();
  const id = useId();
  function finish(text = draft): void {
    if (text !== undefined && text.trim() !== value) commit(text.trim());
    setDraft(undefined);
  }
  return (
    <label>
      {label}
      <input
        value={draft ?? value}
        placeholder={placeholder}
        list={choices && id}
        autoCapitalize="none"
        spellCheck={false}
        onFocus={onFocus}
        onBlur={() => finish()}
        onKeyDown={({ key }) => key === 'Enter' && finish()}
        onChange={({ target, nativeEvent }) => {
          const { inputType = 'insertReplacementText' } = nativeEvent as Partial<InputEvent>;
          if (inputType === 'insertReplacementText') finish(target.value);
          else setDraft(target.value);
        }}
      />
      <datalist id={id}>
        {choices?.map((choice) => (
          <option key={choice} value={choice} />
        ))}
      </datalist>
    </label>
  );
}

/** Names with commas between them. Those that runs have are offered, and asked for only once they are wanted. */
export function NameField({ name, label }: { name: string; label: string }): ReactNode {
  const [wanted, setWanted] = useState(false);
  const { data } = useAnswer<GroupsAnswer>(listRequest({ groupBy: name, limit: 500 }), { enabled: wanted });
  return (
    <TextField
      label={label}
      value={valuesOf(usePlace().params, name).join(', ')}
      placeholder="Any"
      choices={data?.groups.flatMap(({ key }) => (typeof key === 'string' ? key : [])) ?? []}
      onFocus={() => setWanted(true)}
      commit={(text) => change({ [name]: text.split(/\s*,\s*/) })}
    />
  );
}

export function ZoneField(): ReactNode {
  const [choices, setChoices] = useState<string[]>([]);
  return (
    <TextField
      label="Time zone"
      value={useZone()}
      choices={choices}
      onFocus={() => setChoices([...new Set(['UTC', ...Intl.supportedValuesOf('timeZone')])])}
      commit={(tz) => change({ tz })}
    />
  );
}

/** `usual` is the window of an address that names none. */
export function WindowField({ usual }: { usual: string }): ReactNode {
  const [{ params }, zone] = [usePlace(), useZone()];
  const [since, until] = [params.get('since'), params.get('until')];
  const named = !until && WINDOWS.has(since || usual);
  const shown = (bound: string | null): string =>
    bound?.endsWith('Z') && Date.parse(bound) ? timeText(bound, zone) : (bound ?? '');
  const choose = (value: string): void =>
    change({ since: value || timeText(Date.now() - 86_400_000, zone).slice(0, 10), until: null });
  return (
    <>
      <label>
        Window
        <select value={named ? since || usual : ''} onChange={({ target }) => choose(target.value)}>
          {[...WINDOWS, ['', 'From … until …']].map(([value, label]) => (
            <option key={value} value={value}>
              {label}
            </option>
          ))}
        </select>
      </label>
      {!named && (
        <>
          <TextField
            label="From"
            value={shown(since)}
            placeholder="The first run"
            commit={(text) => change({ since: text || ALL_TIME })}
          />
          <TextField label="Until" value={shown(until)} placeholder="Now" commit={(text) => change({ until: text })} />
        </>
      )}
    </>
  );
}
