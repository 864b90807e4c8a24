import type { ReactNode } from 'react';
import type { ClientRow } from '#instance/clients/get-client-configurations';
import type { Page } from '#operations/paging';
import { go, linkHere, usePlace } from '../../place.js';
import { useAnswer } from '../../queries.js';
import { Allowed } from '../../ui/allowed.js';
import { Card } from '../../ui/layout.js';
import { Copyable } from './copyable.js';

export function Clients(): ReactNode {
  const { params } = usePlace();
  const [url, allowWrite] = [new URL('.', location.href).href, params.has('write')];
  const query = useAnswer<Page<ClientRow>>(
    { path: '/client-configurations', query: { url, allowWrite } },
    { keep: true },
  );
  const otherwise = (
    <>
      An admin can give you a token with the collection explore. <code>runlens connect CLIENT --url {url}</code> needs
      none.
    </>
  );
  return (
    <Card title="Connect an MCP client">
      <Allowed query={query} otherwise={otherwise}>
        {({ items }) => {
          const chosen = items.find(({ client }) => client === params.get('client')) ?? items[0]!;
          return (
            <>
              <div className="row">
                <label>
                  Client
                  <select value={chosen.client} onChange={({ target }) => go(linkHere({ client: target.value }), true)}>
                    {items.map(({ client, title }) => (
                      <option key={client} value={client}>
                        {title}
                      </option>
                    ))}
                  </select>
                </label>
                <label>
                  It may
                  <select
                    value={allowWrite ? 'yes' : ''}
                    onChange={({ target }) => go(linkHere({ write: target.value }), true)}
                  >
                    <option value="">only read</option>
                    <option value="yes">start and control runs</option>
                  </select>
                </label>
              </div>
              <p>
                {chosen.advice.join(' ')} Its token needs the collections {chosen.collections.join(', ')}.
              </p>
              <Copyable text={chosen.configuration} what="configuration" />
            </>
          );
        }}
      </Allowed>
    </Card>
  );
}
