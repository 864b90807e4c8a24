import type { ReactNode } from 'react';
import type { WindowEcho } from '#operations/window';
import type { GroupsAnswer } from '#runs/query/list-process-runs';
import { linkHere, usePlace } from '../../place.js';
import type { Params } from '../../place.js';
import { Duration, Status, Unknown } from '../../ui/facts.js';
import { countText, rateText } from '../../ui/numbers.js';
import { FIRST_PAGE, fixed, valuesOf } from './address.js';
import { UNITS, spanOf, startOf } from './periods.js';

type Key = string | null;

/** The filters that leave exactly one group's runs. */
function narrowedTo(names: string[], keys: Key[], window: WindowEcho, without: string[]): Params {
  const filters: Params = { ...fixed(window), without: [...without, ...names.filter((_, i) => keys[i] === null)] };
  for (const [i, name] of names.entries()) if (!UNITS.some((unit) => unit === name)) filters[name] = keys[i];
  // Of two units of time, the finer is cut to the coarser. Only a week can reach beyond a month.
  const [finer, coarser] = UNITS.filter((unit) => names.includes(unit)).map((unit) =>
    spanOf(startOf(keys[names.indexOf(unit)]!, unit), unit, window),
  );
  if (!finer || !coarser || !(names.includes('week') && names.includes('month'))) return { ...filters, ...finer };
  const [sinces, untils] = ['since', 'until'].map((end) =>
    [finer, coarser].map((span) => String(span[end])).toSorted(),
  );
  return { ...filters, since: sinces![1], until: untils![0] };
}

function keyText(name: string, key: Key, failure: string | null | undefined): ReactNode {
  if (key === null) return <Unknown>no {name === 'step' ? 'failed step' : name}</Unknown>;
  if (name === 'status') return <Status status={key} />;
  return name === 'failure' ? (failure ?? <Unknown>cause unknown ({key})</Unknown>) : key;
}

export function GroupTable({
  answer: { groups, window },
  names,
}: {
  answer: GroupsAnswer;
  names: string[];
}): ReactNode {
  const without = valuesOf(usePlace().params, 'without');
  return (
    <table className="runs-groups stacks">
      <thead>
        <tr>
          {[...names, 'Runs', 'Failure rate', 'p50', 'p95'].map((name, i) => (
            <th key={name} className={i < names.length ? undefined : 'runs-figure'}>
              {name}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {groups.map(({ key, count, failure, failureRate, p50DurationMs, p95DurationMs }) => {
          const keys = [key].flat();
          const href = linkHere({ ...narrowedTo(names, keys, window, without), groupBy: null, ...FIRST_PAGE });
          return (
            <tr key={JSON.stringify(key)}>
              {names.map((name, i) => (
                <td key={name} className="runs-key">
                  <a href={href} tabIndex={-1}>
                    {keyText(name, keys[i] ?? null, failure)}
                  </a>
                </td>
              ))}
              <td className="runs-figure" data-name="Runs">
                <a
                  href={href}
                  aria-label={`${countText(count)} with ${keys.map((one, i) => `${names[i]} ${one ?? 'none'}`).join(', ')}`}
                >
                  {countText(count)}
                </a>
              </td>
              <td className="runs-figure" data-name="Failure rate">
                {typeof failureRate === 'number' ? rateText(failureRate) : <Unknown />}
              </td>
              <td className="runs-figure" data-name="p50">
                <Duration ms={p50DurationMs} />
              </td>
              <td className="runs-figure" data-name="p95">
                <Duration ms={p95DurationMs} />
              </td>
            </tr>
          );
        })}
      </tbody>
    </table>
  );
}
