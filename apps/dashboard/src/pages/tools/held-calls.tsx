import type { ReactNode } from 'react';
import type { ConfirmationRow } from '#access/confirmation-operations';
import { at, rest } from '../../api.js';
import { ROOMY, useEveryItem } from '../../every-item.js';
import { go, linkHere, usePlace } from '../../place.js';
import { useAnswer } from '../../queries.js';
import { Allowed, isForbidden } from '../../ui/allowed.js';
import { ConfirmButton } from '../../ui/confirm.js';
import { ExactJson } from '../../ui/exact-json.js';
import { Facts, Time, Unknown } from '../../ui/facts.js';
import { Card } from '../../ui/layout.js';
import { Loaded } from '../../ui/states.js';
import { Outcome } from './outcome.js';

const EVERY_MS = 5000;

function Decide({ id, tool, user, names, arguments: args }: ConfirmationRow): ReactNode {
  const decide = (decision: string) => async (fields: FormData) => {
    await rest({
      path: at`/confirmations/${id}/decision`,
      body: { decision, comment: fields.get('comment') || undefined },
    });
    go(linkHere({ confirmation: id }));
    scrollTo(0, 0);
  };
  const comment = (
    <label>
      Comment (optional)
      <input name="comment" maxLength={1000} autoComplete="off" />
    </label>
  );
  return (
    <div className="row">
      <ConfirmButton label="Approve" tone="primary" question={`Carry out ${tool} as ${user}?`} act={decide('approve')}>
        {names && <p>It names {names.join(', ')}.</p>}
        <ExactJson value={args} />
        {comment}
      </ConfirmButton>
      <ConfirmButton label="Reject" tone="danger" question={`Reject ${tool} of ${user}?`} act={decide('reject')}>
        {comment}
      </ConfirmButton>
    </div>
  );
}

function HeldCall(held: ConfirmationRow): ReactNode {
  const { id, status, tool, user, names, arguments: args, requestedAt, expiresAt, decidedBy, comment } = held;
  // A list puts a note in place of arguments that are too large, and nobody should approve what they cannot read.
  const isWhole = typeof args !== 'string';
  return (
    <article className="stack tools-held" aria-label={`Call ${id}`}>
      <h3>
        {user} {status === 'pending' ? 'asks' : 'asked'} for <code>{tool}</code>
      </h3>
      <Outcome {...held} />
      <Facts
        facts={[
          ['Id', <code key="id">{id}</code>],
          ['Asked', <Time key="asked" at={requestedAt} />],
          ['Expires', status === 'pending' && <Time at={expiresAt} />],
          ['It names', names?.join(', ')],
          ['Decided by', decidedBy],
          ['Comment', comment],
        ]}
      />
      {isWhole ? (
        <ExactJson value={args} />
      ) : (
        <p>
          <Unknown>The arguments are too large to show here.</Unknown>
        </p>
      )}
      {status === 'pending' &&
        (isWhole ? <Decide {...held} /> : <a href={linkHere({ confirmation: id })}>Read it in full, and decide</a>)}
    </article>
  );
}

function Chosen({ id }: { id: string }): ReactNode {
  const query = useAnswer<ConfirmationRow>({ path: at`/confirmations/${id}`, query: ROOMY }, { live: true });
  return (
    <Card title="Held call" tools={<a href={linkHere({ confirmation: null })}>Close</a>}>
      <Allowed
        query={query}
        otherwise="You may not decide held calls. The user who sent this one can, and so can an admin."
      >
        {(held) => <HeldCall {...held} />}
      </Allowed>
    </Card>
  );
}

export function HeldCalls(): ReactNode {
  const chosen = usePlace().params.get('confirmation')?.trim().toLowerCase();
  const query = useEveryItem<ConfirmationRow>({ path: '/confirmations' }, { everyMs: EVERY_MS });
  function list(all: ConfirmationRow[]): ReactNode {
    const others = all.filter(({ id }) => id !== chosen);
    if (others.length === 0) return <p className="dim">No {chosen && 'other '}call awaits your confirmation.</p>;
    return (
      <Card title={`Awaiting your confirmation (${others.length})`}>
        {others.map((held) => (
          <HeldCall key={held.id} {...held} />
        ))}
      </Card>
    );
  }
  return (
    <>
      {chosen && <Chosen id={chosen} />}
      {isForbidden(query.error) ? (
        <p className="dim">You may not decide held calls. The user who sent one can, and so can an admin.</p>
      ) : (
        <Loaded query={query}>{list}</Loaded>
      )}
    </>
  );
}
