import type { ReactNode } from 'react';
import type { SecretRow } from '#engine/operations/secret-operations';
import { at, rest } from '../../api.js';
import { useEveryItem } from '../../every-item.js';
import { Allowed } from '../../ui/allowed.js';
import { ConfirmButton } from '../../ui/confirm.js';
import { Time } from '../../ui/facts.js';
import { Card } from '../../ui/layout.js';

/** Without a name, it asks for one. */
export function SetCredential({ label, name }: { label: string; name?: string }): ReactNode {
  const store = (fields: FormData): Promise<unknown> =>
    rest({ path: at`/secrets/${name ?? (fields.get('name') as string)}`, body: { value: fields.get('value') } });
  return (
    <ConfirmButton label={label} question={name ? `Store your credential ${name}` : 'Store a credential'} act={store}>
      {name === undefined && (
        <label>
          Name
          <input name="name" required maxLength={200} autoComplete="off" autoCapitalize="off" />
        </label>
      )}
      <label>
        Value
        <input name="value" type="password" required autoComplete="new-password" />
      </label>
      <p className="dim">
        It is encrypted and never shown again, and replaces any of yours that has this name. For a value of several
        lines, use <code>runlens secret set</code>.
      </p>
    </ConfirmButton>
  );
}

function Row({ name, setAt }: SecretRow): ReactNode {
  return (
    <tr>
      <td>{name}</td>
      <td className="tight">
        <Time at={setAt} />
      </td>
      <td className="profile-act">
        <SetCredential label="Replace" name={name} />{' '}
        <ConfirmButton
          label="Delete"
          question={`Delete your credential ${name}?`}
          act={() => rest({ path: at`/secrets/${name}`, method: 'DELETE' })}
        >
          <p>Your runs that need it will lack it, unless a shared one will do.</p>
        </ConfirmButton>
      </td>
    </tr>
  );
}

export function Credentials(): ReactNode {
  const query = useEveryItem<SecretRow>({ path: '/secrets' });
  const own = query.data?.filter(({ shared }) => !shared) ?? [];
  return (
    <Card title="Personal credentials" tools={query.data && <SetCredential label="Store a credential" />}>
      <Allowed
        query={query}
        otherwise="Credentials are for those who start runs. An admin can give you the role operator, or a token that may operate."
      >
        {() =>
          own.length === 0 ? (
            <p className="dim">
              You have none. The runs that you start use them, and the start form says which one is missing.
            </p>
          ) : (
            <table className="stacks profile-table">
              <thead>
                <tr>
                  <th>Name</th>
                  <th>Stored</th>
                  <td />
                </tr>
              </thead>
              <tbody>
                {own.map((secret) => (
                  <Row key={secret.name} {...secret} />
                ))}
              </tbody>
            </table>
          )
        }
      </Allowed>
    </Card>
  );
}
