import './profile.css';
import type { ReactNode } from 'react';
import type { Me } from '#access/describe-me';
import { useMe } from '../../queries.js';
import { Facts, Time } from '../../ui/facts.js';
import { Card, Page } from '../../ui/layout.js';
import { Loaded } from '../../ui/states.js';
import { Clients } from './clients.js';
import { Credentials } from './credentials.js';
import { Tokens } from './tokens.js';

const listed = (names: readonly string[]): string => names.join(', ') || 'none';

function Who({ user, teams, roles, permissions, collections, tokenExpiresAt }: Me): ReactNode {
  return (
    <Card title="Who you are">
      <Facts
        facts={[
          ['User', user.name ? `${user.name} (${user.slug})` : user.slug],
          ['Teams', listed(teams)],
          ['Roles', listed(roles.map(({ role, scope }) => `${role} (${scope})`))],
          ['Collections', listed(collections)],
          ['Your token ends', tokenExpiresAt ? <Time at={tokenExpiresAt} /> : 'never'],
          ['Permissions', listed(permissions)],
        ]}
      />
      {roles.length === 0 && (
        <p className="notice warn">You have no role yet. An admin gives you one with a RoleBinding.</p>
      )}
    </Card>
  );
}

export function Profile(): ReactNode {
  return (
    <Page title="Profile">
      <Loaded query={useMe()}>
        {(me) => (
          <>
            <Who {...me} />
            <Tokens me={me} />
            <Credentials />
            <Clients />
          </>
        )}
      </Loaded>
    </Page>
  );
}
