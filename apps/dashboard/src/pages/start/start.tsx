import './start.css';
import type { ReactNode } from 'react';
import type { StartForm } from '#engine/operations/get-start-form';
import { at } from '../../api.js';
import { ROOMY } from '../../every-item.js';
import { linkTo, usePlace } from '../../place.js';
import { useAnswer } from '../../queries.js';
import { Allowed } from '../../ui/allowed.js';
import { Card, Page } from '../../ui/layout.js';
import { EntityFinder } from '../entities/entity-finder.js';
import { Startable } from '../entities/startable.js';
import { Form } from './form.js';

function Chosen({ entity, process }: { entity: string; process: string }): ReactNode {
  const query = useAnswer<StartForm>({ path: at`/entities/${entity}/processes/${process}/form`, query: ROOMY });
  return (
    <Page
      title={`Start ${query.data?.process.name ?? process}`}
      tools={<a href={linkTo(['start'], { entity })}>Another process</a>}
    >
      <p>
        On <a href={linkTo(['entities', entity])}>{query.data?.entity.key ?? entity}</a>.{' '}
        {query.data?.process.description}
      </p>
      <Allowed
        query={query}
        otherwise="You may not start this. An admin can give you the role operator here, or a token that may operate."
      >
        {(form) => <Form form={form} reload={query.refetch} />}
      </Allowed>
    </Page>
  );
}

export function Start(): ReactNode {
  const { params } = usePlace();
  const [entity, process] = [params.get('entity'), params.get('process')];
  // The key drops what was typed for one start before another is shown.
  if (entity && process) return <Chosen key={`${entity} ${process}`} entity={entity} process={process} />;
  return entity ? (
    <Page title="Start a process" tools={<a href={linkTo(['start'])}>Another entity</a>}>
      <Card title={`Processes of ${entity}`}>
        <Startable entity={entity} />
      </Card>
    </Page>
  ) : (
    <Page title={`Start ${process ?? 'a process'}`}>
      <p>First choose the entity that it is to run on.</p>
      <EntityFinder linkOf={(key) => linkTo(['start'], { entity: key, process })} />
    </Page>
  );
}
