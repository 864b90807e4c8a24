import { useState } from 'react';
import type { ReactNode } from 'react';
import type { ToolRow } from '#access/list-tools';
import { useEveryItem } from '../../every-item.js';
import { go, linkHere, usePlace } from '../../place.js';
import { Allowed } from '../../ui/allowed.js';
import { ExactJson } from '../../ui/exact-json.js';
import { Card } from '../../ui/layout.js';
import { Empty } from '../../ui/states.js';

const withCode = (text: string): ReactNode =>
  text.split('`').map((part, i) => (i % 2 ? <code key={i}>{part}</code> : part));

function Arguments({ arguments: all, schema }: ToolRow): ReactNode {
  return (
    <div className="stack tools-arguments">
      {all.length === 0 ? (
        <p className="dim">It needs no arguments.</p>
      ) : (
        <table className="stacks">
          <thead>
            <tr>
              <th>Argument</th>
              <th>Takes</th>
              <th>Meaning</th>
            </tr>
          </thead>
          <tbody>
            {all.map(({ name, terms, description }) => (
              <tr key={name}>
                <td>
                  <code>{name}</code>
                </td>
                <td>{withCode(terms)}</td>
                <td className="reason">{description}</td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
      <details>
        <summary>JSON Schema</summary>
        <ExactJson value={schema} />
      </details>
    </div>
  );
}

function Tool(tool: ToolRow): ReactNode {
  const { name, kind, confirm, route, description } = tool;
  const [open, setOpen] = useState(false);
  return (
    <details className="tools-tool" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <code className="tools-name">{name}</code> {kind !== 'read' && <span className="status busy">{kind}</span>}{' '}
        {confirm && <span className="status warn">needs confirmation</span>}{' '}
        <code className="dim">{route ?? 'MCP only'}</code>
        <span className="tools-description">{description}</span>
      </summary>
      {open && <Arguments {...tool} />}
    </details>
  );
}

export function ToolList(): ReactNode {
  const query = useEveryItem<ToolRow>({ path: '/tools' });
  const [typed, setTyped] = useState(usePlace().params.get('q') ?? '');
  const words = typed.toLowerCase().split(/\s+/);
  const matches = ({ name, description, route }: ToolRow): boolean =>
    words.every((word) => `${name} ${description} ${route ?? ''}`.toLowerCase().includes(word));
  function search(q: string): void {
    setTyped(q);
    go(linkHere({ q }), true);
  }
  return (
    <Allowed
      query={query}
      otherwise="To see the tools you need a token with the collection explore. An admin can make one."
    >
      {(all) => {
        const tools = all.filter(matches);
        return (
          <>
            <label className="tools-search">
              Search the {all.length} tools that you may call
              <input type="search" value={typed} onChange={({ target }) => search(target.value)} />
            </label>
            {tools.length === 0 && <Empty title="No tool matches.">Try fewer words.</Empty>}
            {[...new Set(tools.flatMap(({ collections }) => collections))].map((slug) => (
              <Card key={slug} title={`Collection ${slug}`}>
                <div>
                  {tools
                    .filter(({ collections }) => collections.includes(slug))
                    .map((tool) => (
                      <Tool key={tool.name} {...tool} />
                    ))}
                </div>
              </Card>
            ))}
          </>
        );
      }}
    </Allowed>
  );
}
