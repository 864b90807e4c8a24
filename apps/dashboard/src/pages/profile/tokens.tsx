import { useState } from 'react';
import type { ReactNode } from 'react';
import type { Me } from '#access/describe-me';
import type { TokenRow } from '#access/token-operations';
import { at, rest } from '../../api.js';
import { useEveryItem } from '../../every-item.js';
import { Allowed } from '../../ui/allowed.js';
import { ConfirmButton } from '../../ui/confirm.js';
import { Time } from '../../ui/facts.js';
import { Card } from '../../ui/layout.js';
import { Copyable } from './copyable.js';

const READ_ONLY = ['diagnose', 'explore'];

function TokenFields({ collections }: Me): ReactNode {
  const [narrowed, setNarrowed] = useState(true);
  return (
    <>
      <label>
        What it is for
        <input name="name" required maxLength={200} autoComplete="off" />
      </label>
      <label>
        Ends after
        <input name="expires" placeholder="90d, unless you give 12h, a date or never" autoComplete="off" />
      </label>
      <label>
        <input
          type="checkbox"
          name="narrowed"
          checked={narrowed}
          onChange={({ target }) => setNarrowed(target.checked)}
        />
        Keep it to some collections of tools
      </label>
      {narrowed ? (
        <div className="row profile-collections" role="group" aria-label="Collections">
          {collections.map((slug) => (
            <label key={slug}>
              <input type="checkbox" name="collections" value={slug} defaultChecked={READ_ONLY.includes(slug)} />
              {slug}
            </label>
          ))}
        </div>
      ) : (
        <p className="notice warn">It will be able to do all that you can.</p>
      )}
    </>
  );
}

function Row({ id, name, state, collections, createdAt, expiresAt }: TokenRow): ReactNode {
  return (
    <tr>
      <td>
        {name} <code className="dim">{id}</code>
      </td>
      <td>
        <span className={`status ${state === 'active' ? 'good' : 'quiet'}`}>{state}</span>
      </td>
      <td>{collections?.join(', ') ?? 'all'}</td>
      <td className="tight" data-label="Made">
        <Time at={createdAt} />
      </td>
      <td className="tight" data-label="Ends">
        {expiresAt ? <Time at={expiresAt} /> : 'never'}
      </td>
      <td className="profile-act">
        {state === 'active' && (
          <ConfirmButton
            label="Revoke"
            question={`Revoke the token ${name ?? id}?`}
            act={() => rest({ path: at`/tokens/${id}`, method: 'DELETE' })}
          >
            <p>Whatever uses it stops working at once. If you signed in with it, you are signed out.</p>
          </ConfirmButton>
        )}
      </td>
    </tr>
  );
}

export function Tokens({ me }: { me: Me }): ReactNode {
  const user = me.user.slug;
  const query = useEveryItem<TokenRow>({ path: '/tokens', query: { user } });
  const [made, setMade] = useState<string>();
  async function make(fields: FormData): Promise<void> {
    const collections = fields.getAll('collections');
    // The server takes an empty list for all of them.
    if (fields.has('narrowed') && collections.length === 0) throw new Error('Choose at least one collection.');
    const body = { user, name: fields.get('name'), expires: fields.get('expires') || undefined, collections };
    setMade((await rest<{ token: string }>({ path: '/tokens', body })).token);
  }
  const button = (
    <ConfirmButton label="Make a token" question={`Make a token for ${user}`} act={make}>
      <TokenFields {...me} />
    </ConfirmButton>
  );
  const otherwise = (
    <>
      You may not manage tokens. An admin makes you one with <code>runlens token create --user {user}</code>, and can
      revoke it.
    </>
  );
  return (
    <Card title="Tokens" tools={query.data && button}>
      {made && (
        <div className="notice good stack" role="group" aria-label="Your new token">
          <strong role="alert">Copy your new token now. It is not shown again.</strong>
          <Copyable text={made} what="token" />
        </div>
      )}
      <Allowed query={query} otherwise={otherwise}>
        {(tokens) => (
          <table className="stacks profile-table">
            <thead>
              <tr>
                {['Token', 'State', 'Collections', 'Made', 'Ends'].map((head) => (
                  <th key={head}>{head}</th>
                ))}
                <td />
              </tr>
            </thead>
            <tbody>
              {tokens.toReversed().map((token) => (
                <Row key={token.id} {...token} />
              ))}
            </tbody>
          </table>
        )}
      </Allowed>
    </Card>
  );
}
