import './entities.css';
import type { ReactNode } from 'react';
import type { OperationRow } from '#engine/operations/find-processes';
import { at } from '../../api.js';
import { useEveryItem } from '../../every-item.js';
import { linkTo } from '../../place.js';
import { Loaded } from '../../ui/states.js';

/** The processes of an entity, each with the way to start it or the reason against. */
export function Startable({ entity }: { entity: string }): ReactNode {
  const query = useEveryItem<OperationRow>({ path: at`/entities/${entity}/operations` }, { live: true });
  return (
    <Loaded query={query}>
      {(items) => {
        const processes = items.filter(({ kind }) => kind === 'process');
        if (processes.length === 0)
          return (
            <p className="dim">
              Runlens runs none on this entity. An admin can add its resource to the <code>resources</code> of a
              process.
            </p>
          );
        return (
          <>
            <ul className="entities-list">
              {processes.map(({ uuid, slug, name, description, canStart, reason, activeRun }) => (
                <li key={uuid}>
                  <strong className="entities-grow">{name}</strong>
                  {activeRun && <a href={linkTo(['runs', activeRun])}>Running now</a>}
                  {canStart && (
                    <a
                      className="button"
                      href={linkTo(['start'], { entity, process: slug })}
                      aria-label={`Start ${name}`}
                    >
                      Start…
                    </a>
                  )}
                  <p className="dim entities-line">{[description, reason].filter(Boolean).join(' ')}</p>
                </li>
              ))}
            </ul>
            {processes.some(({ lacks }) => lacks) && (
              <p className="notice">An admin can give you the role operator here, or a token that may operate.</p>
            )}
          </>
        );
      }}
    </Loaded>
  );
}
