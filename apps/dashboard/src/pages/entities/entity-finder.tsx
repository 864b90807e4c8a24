import '../runs/fields.css';
import './entities.css';
import { useEffect, useState } from 'react';
import type { ReactNode } from 'react';
import { go, linkHere, usePlace } from '../../place.js';
import { useAnswer } from '../../queries.js';
import { useSettled } from '../../settled.js';
import { Found, Listed } from './entity-tables.js';
import type { LinkOf } from './entity-tables.js';

function Filter({ label, field }: { label: string; field: 'resource' | 'team' }): ReactNode {
  const chosen = usePlace().params.get(field) ?? '';
  const { data } = useAnswer<{ groups: { key: string | null }[] }>({
    path: '/catalog/query',
    body: { groupBy: field, limit: 500 },
  });
  const keys = new Set([chosen, ...(data?.groups.map(({ key }) => key ?? '') ?? [])].filter(Boolean).toSorted());
  return (
    <label>
      {label}
      <select value={chosen} onChange={({ target }) => go(linkHere({ [field]: target.value, q: null, offset: null }))}>
        <option value="">Any</option>
        {[...keys].map((key) => (
          <option key={key}>{key}</option>
        ))}
      </select>
    </label>
  );
}

/** A search covers the whole catalog, so words and filters replace each other. */
export function EntityFinder({ linkOf }: { linkOf: LinkOf }): ReactNode {
  const { params } = usePlace();
  const words = params.get('q') ?? '';
  // The address changes a moment after a key is pressed, which is too late for a field's value.
  const [typed, setTyped] = useState(words);
  useEffect(() => {
    const follow = (): void => setTyped(new URLSearchParams(location.hash.split('?')[1]).get('q') ?? '');
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);
  const query = useSettled(words.trim());
  function search(q: string): void {
    setTyped(q);
    go(linkHere({ q, resource: null, team: null, offset: null }), true);
  }
  return (
    <div className="card">
      <div className="filter-fields" role="search">
        <label className="entities-search">
          Search
          <input
            type="search"
            value={typed}
            placeholder="Name, description or property"
            onChange={({ target }) => search(target.value)}
          />
        </label>
        <Filter label="Resource" field="resource" />
        <Filter label="Team" field="team" />
      </div>
      {query && words ? <Found query={query} linkOf={linkOf} /> : <Listed linkOf={linkOf} />}
    </div>
  );
}
