import './entities.css';
import type { ReactNode } from 'react';
import type { EntitySummary } from '#runs/query/get-entity-summary';
import type { RowsAnswer } from '#runs/query/list-process-runs';
import { at } from '../../api.js';
import { ROOMY } from '../../every-item.js';
import { linkTo } from '../../place.js';
import { useAnswer } from '../../queries.js';
import { Facts, OutsideLink, Status, Time, Unknown } from '../../ui/facts.js';
import { Card, Page } from '../../ui/layout.js';
import { RunTable } from '../../ui/run-table.js';
import { Empty, Hints, Loaded } from '../../ui/states.js';
import { Startable } from './startable.js';

const LATEST_RUNS = 10;
const NOT_SET = <Unknown>not set</Unknown>;

const More = ({ count }: { count: number | undefined }): ReactNode =>
  count && <p className="dim">{count} more are too many to show here.</p>;

function valueOf(value: unknown): ReactNode {
  if (value === null || value === '') return NOT_SET;
  return typeof value === 'string' ? <OutsideLink url={value} /> : <code>{JSON.stringify(value)}</code>;
}

function About({ description, resource, slug, team, owner, status, properties, omitted }: EntitySummary): ReactNode {
  const own = Object.entries(properties).map(([name, value]): [string, ReactNode] => [name, valueOf(value)]);
  return (
    <div className="card">
      {description && <p>{description}</p>}
      <Facts
        facts={[
          [
            'Resource',
            <a key="resource" href={linkTo(['entities'], { resource })}>
              {resource}
            </a>,
          ],
          ['Slug', slug],
          ['Team', team ? <a href={linkTo(['entities'], { team })}>{team}</a> : NOT_SET],
          ['Owner', owner ?? NOT_SET],
          ['Status', status ?? NOT_SET],
        ]}
      />
      {own.length > 0 && (
        <>
          <h2>Properties</h2>
          <Facts facts={own} />
          <More count={omitted?.properties} />
        </>
      )}
    </div>
  );
}

function Checks({ checks, omitted }: EntitySummary): ReactNode {
  return (
    <Card title="Checks">
      {checks.length === 0 ? (
        <p className="dim">
          None was reported. A scanner or a job sends them with{' '}
          <a href={linkTo(['tools'], { q: 'report_entity_checks' })}>
            <code>report_entity_checks</code>
          </a>
          .
        </p>
      ) : (
        <ul className="entities-list">
          {checks.map(({ name, status, message, url, at: time }) => (
            <li key={name}>
              <Status status={status} />
              <div className="entities-grow">
                <strong>{name}</strong>
                <p>
                  {message} {url && <OutsideLink url={url}>Details</OutsideLink>}
                </p>
              </div>
              <span className="dim">
                <Time at={time} />
              </span>
            </li>
          ))}
        </ul>
      )}
      <More count={omitted?.checks} />
    </Card>
  );
}

function Relations({ slug, relations, omitted }: EntitySummary): ReactNode {
  return (
    <Card title="Relations">
      {relations.length === 0 ? (
        <p className="dim">It has none to an entity that you may see.</p>
      ) : (
        <ul className="entities-list">
          {relations.map(({ type, direction, entity }, i) => {
            const other = <a href={linkTo(['entities', entity])}>{entity}</a>;
            const [from, to] = direction === 'outgoing' ? [slug, other] : [other, slug];
            return (
              <li key={i}>
                <span>
                  {from} <span className="dim">{type.replaceAll('_', ' ')}</span> {to}
                </span>
              </li>
            );
          })}
        </ul>
      )}
      <More count={omitted?.relations} />
    </Card>
  );
}

function LatestRuns({ uuid, resource, slug, hints }: EntitySummary): ReactNode {
  const query = useAnswer<RowsAnswer>(
    { path: '/process-runs/query', body: { entity: uuid, limit: LATEST_RUNS } },
    { live: true },
  );
  const total = query.data?.total ?? 0;
  const all = <a href={linkTo(['runs'], { entity: `${resource}/${slug}` })}>All runs ({total})</a>;
  return (
    <Card title="Latest runs" tools={total > 0 && all}>
      <Loaded query={query}>
        {({ items }) =>
          items.length > 0 ? (
            <RunTable runs={items} />
          ) : (
            <Empty title="It has no runs.">They show here once one is started, reported or imported.</Empty>
          )
        }
      </Loaded>
      <Hints hints={hints} />
    </Card>
  );
}

export function Entity({ reference }: { reference: string }): ReactNode {
  const query = useAnswer<EntitySummary>({ path: at`/entities/${reference}/summary`, query: ROOMY }, { live: true });
  return (
    <Page title={query.data?.name ?? reference} tools={<a href={linkTo(['entities'])}>All entities</a>}>
      <Loaded query={query}>
        {(entity) => (
          <>
            <About {...entity} />
            <div className="columns entities-columns">
              <Checks {...entity} />
              <Relations {...entity} />
              <Card title="Processes">
                <Startable entity={`${entity.resource}/${entity.slug}`} />
              </Card>
            </div>
            <LatestRuns {...entity} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
