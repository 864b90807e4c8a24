import { useState } from 'react';
import type { ReactNode } from 'react';
import { CONDITIONS, FAILED_RUN_STATUSES, RUN_STATUSES } from '#runs/statuses';
import type { Condition } from '#runs/statuses';
import { linkHere, linkTo, usePlace } from '../../place.js';
import { ALL_TIME, FIRST_PAGE, LABEL, LISTS, labelsIn, valuesOf } from './address.js';
import { NameField, TextField, WindowField, ZoneField, change } from './fields.js';
import { UNITS } from './periods.js';

const NAMES = { process: 'Process', entity: 'Entity', team: 'Team', initiator: 'Started by', source: 'Source' };
const GROUPS = ['status', 'failure', 'step', ...Object.keys(NAMES), ...UNITS, 'labels.branch'];
const CONDITION_NAMES: Record<Condition, string> = {
  retrying: 'Retrying',
  awaitingApproval: 'Awaiting approval',
  lost: 'Lost',
  inDoubt: 'In doubt',
};
/** These have no field of their own: links set them. */
const CHIP_NAMES: Record<string, string> = {
  failure: 'Failure',
  resource: 'Resource',
  step: 'Failed step',
  flakyStep: 'Flaky step',
  without: 'Has no',
  timeField: 'Time',
};

function Toggle({ name, values, label }: { name: string; values: readonly string[]; label: string }): ReactNode {
  const given = valuesOf(usePlace().params, name);
  const others = given.filter((one) => !values.some((value) => value.toLowerCase() === one.toLowerCase()));
  const on = given.length - others.length >= values.length;
  return (
    <button
      className="runs-toggle"
      aria-pressed={on}
      onClick={() => change({ [name]: on ? others : [...others, ...values] })}
    >
      {label}
    </button>
  );
}

function GroupField({ label, place }: { label: string; place: number }): ReactNode {
  const { params } = usePlace();
  const given = valuesOf(params, 'groupBy');
  const offered = [...new Set([...GROUPS, ...labelsIn(params), ...given])].filter((name) => name !== given[1 - place]);
  const choose = (name: string): void => change({ groupBy: place === 0 ? [name, given[1] ?? ''] : [given[0]!, name] });
  return (
    <label>
      {label}
      <select value={given[place] ?? ''} onChange={({ target }) => choose(target.value)}>
        <option value="">Nothing</option>
        {offered.map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
    </label>
  );
}

/** A name with no value groups by that label. */
function addLabel(text: string): void {
  const [name = '', ...value] = text.split('=').map((part) => part.trim());
  if (name) change(value.length > 0 ? { [LABEL + name]: value.join('=') } : { groupBy: LABEL + name });
}

export function Filters(): ReactNode {
  const { params } = usePlace();
  const chips = [...Object.keys(CHIP_NAMES), ...labelsIn(params)].filter((name) => params.get(name));
  const inUse = new Set([...chips, ...[...LISTS, 'since', 'until', 'anyAttempt'].filter((name) => params.has(name))])
    .size;
  const [unfolded, setUnfolded] = useState(false);
  return (
    <search className="card" aria-label="Filters">
      <button className="runs-fold" aria-expanded={unfolded} onClick={() => setUnfolded(!unfolded)}>
        Filter and group{inUse > 0 && ` (${inUse} set)`}
      </button>
      <div className="filter-fields">
        <WindowField usual={ALL_TIME} />
        {Object.entries(NAMES).map(([name, label]) => (
          <NameField key={name} name={name} label={label} />
        ))}
        <TextField label="Label" value="" placeholder="branch=main" commit={addLabel} />
        <ZoneField />
        <GroupField label="Group by" place={0} />
        {params.get('groupBy') && <GroupField label="Then by" place={1} />}
      </div>
      <div className="runs-toggles">
        <div role="group" aria-label="Status">
          <Toggle name="status" values={FAILED_RUN_STATUSES} label="Any failure" />
          {RUN_STATUSES.map((status) => (
            <Toggle key={status} name="status" values={[status]} label={status} />
          ))}
        </div>
        <div role="group" aria-label="Condition">
          {CONDITIONS.map((name) => (
            <Toggle key={name} name="condition" values={[name]} label={CONDITION_NAMES[name]} />
          ))}
        </div>
        <Toggle name="anyAttempt" values={['true']} label="Every attempt" />
      </div>
      {inUse > 0 && (
        <div className="row">
          {chips.map((name) => {
            const text = `${CHIP_NAMES[name] ?? name.slice(LABEL.length)}: ${valuesOf(params, name).join(', ')}`;
            return (
              <a
                key={name}
                className="runs-chip"
                href={linkHere({ [name]: null, ...FIRST_PAGE })}
                aria-label={`Remove ${text}`}
              >
                {text} ×
              </a>
            );
          })}
          <a href={linkTo(['runs'], { groupBy: params.getAll('groupBy') })}>Clear filters</a>
        </div>
      )}
    </search>
  );
}
