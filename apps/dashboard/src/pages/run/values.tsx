import type { ReactNode } from 'react';
import type { JsonObject } from '#operations/json';
import type { StoreAnswer } from '#runs/diagnosis/get-run-store';
import { useAnswer } from '../../queries.js';
import { Facts } from '../../ui/facts.js';
import { Empty, Hints, Loaded } from '../../ui/states.js';
import { LeftOut } from './left-out.js';
import { ROOMY } from '../../every-item.js';
import { partOf } from './subject.js';
import type { Subject } from './subject.js';

export function Values({ values }: { values: JsonObject | null }): ReactNode {
  return (
    <dl className="run-values">
      {Object.entries(values ?? {}).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{typeof value === 'string' && value !== '' ? value : JSON.stringify(value, null, 2)}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Inputs({ run }: Subject): ReactNode {
  const { uuid, definitionVersion, definitionOutdated, omitted } = run;
  const parts = [
    ['Parameters', 'parameters'],
    ['Context', 'context'],
    ['Labels', 'labels'],
  ] as const;
  return (
    <>
      {parts.map(([title, field]) => (
        <div key={field}>
          <h2>{title}</h2>
          <Values values={run[field]} />
          {Object.keys(run[field] ?? {}).length === 0 && <p className="dim">None recorded.</p>}
          <LeftOut count={omitted?.[field]} />
        </div>
      ))}
      {omitted?.characters && <p className="dim">Long values end in … where they are cut. An export has them whole.</p>}
      <Facts
        facts={[
          ['Run', <code>{uuid}</code>],
          [
            'Definition',
            definitionVersion && (
              <>
                <code>{definitionVersion}</code>
                {definitionOutdated && ', changed since'}
              </>
            ),
          ],
        ]}
      />
    </>
  );
}

export function Store(subject: Subject): ReactNode {
  const query = useAnswer<StoreAnswer>(partOf(subject, 'store', ROOMY), { live: true, keep: true });
  return (
    <Loaded query={query}>
      {({ store, hints }) => (
        <>
          <Hints hints={hints} />
          <Values values={store} />
          {hints.length + Object.keys(store ?? {}).length === 0 && (
            <Empty title="The store is empty.">What the steps store shows here.</Empty>
          )}
        </>
      )}
    </Loaded>
  );
}
