import { useState } from 'react';
import type { ReactNode } from 'react';
import type { ConfirmationRow } from '#access/confirmation-operations';
import type { Page } from '#operations/paging';
import type { Decision } from '#runs/query/list-my-decisions';
import { ROOMY } from '../../every-item.js';
import { linkTo } from '../../place.js';
import { useAnswer, useMe } from '../../queries.js';
import { Time } from '../../ui/facts.js';
import { Card } from '../../ui/layout.js';
import { counted } from '../../ui/numbers.js';
import { Loaded } from '../../ui/states.js';
import type { Scope } from './scope.js';

const FEW = 4;
const VERBS: Record<string, string> = { approval: 'Approve', decision: 'Decide', settlement: 'Settle' };

function Asked({
  decision: { uuid, kind, element, process, entity, question, since, until },
}: {
  decision: Decision;
}): ReactNode {
  return (
    <li>
      <a href={linkTo(['runs', uuid])}>
        {VERBS[kind]} {element}
      </a>{' '}
      in {process} on {entity}
      {question && <p>{question}</p>}
      <p className="dim">
        Since <Time at={since} />
        {until && (
          <>
            , until <Time at={until} />
          </>
        )}
      </p>
    </li>
  );
}

function Held({ call: { id, tool, user, names, expiresAt } }: { call: ConfirmationRow }): ReactNode {
  return (
    <li>
      <a href={linkTo(['tools'], { confirmation: id })}>Confirm {tool}</a> for {user}
      {names && <p>{names.join(', ')}</p>}
      <p className="dim">
        Until <Time at={expiresAt} />
      </p>
    </li>
  );
}

/** It is not narrowed by the page's filters: what waits on the reader does so whatever they look at. */
export function WaitingOnMe({ waiting = 0, scope }: { waiting: number | undefined; scope: Scope }): ReactNode {
  const [limit, setLimit] = useState(FEW);
  const [me, query] = [useMe(), { limit, ...ROOMY }];
  const decisions = useAnswer<Page<Decision>>({ path: '/me/decisions', query }, { live: true, keep: true });
  const enabled = me.data?.collections.includes('confirm') ?? false;
  const held = useAnswer<Page<ConfirmationRow>>({ path: '/confirmations', query }, { live: true, keep: true, enabled });
  const total = (decisions.data?.total ?? 0) + (held.data?.total ?? 0);
  const shown = (decisions.data?.returned ?? 0) + (held.data?.returned ?? 0);
  const isKnown = decisions.data && me.data && (held.data || !enabled);
  const everyone = waiting > 0 && (
    <a href={scope.runs({ condition: ['awaitingApproval', 'inDoubt'] })}>
      {counted(waiting, 'run waits', 'runs wait')} on people
    </a>
  );
  return (
    <Card title="Waiting on me" tools={everyone}>
      <Loaded query={decisions}>
        {({ items }) =>
          items.length > 0 && (
            <ul className="overview-list">
              {items.map((one) => (
                <Asked key={`${one.uuid} ${one.element}`} decision={one} />
              ))}
            </ul>
          )
        }
      </Loaded>
      {enabled && (
        <Loaded query={held}>
          {({ items }) =>
            items.length > 0 && (
              <ul className="overview-list">
                {items.map((call) => (
                  <Held key={call.id} call={call} />
                ))}
              </ul>
            )
          }
        </Loaded>
      )}
      {isKnown && total === 0 && <p className="dim">Nothing waits on you.</p>}
      {shown < total &&
        (limit === FEW ? (
          <button onClick={() => setLimit(500)}>Show {total - shown} more</button>
        ) : (
          <p className="dim">
            The oldest {shown} of {total}.
          </p>
        ))}
    </Card>
  );
}
