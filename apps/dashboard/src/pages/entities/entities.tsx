import type { ReactNode } from 'react';
import { linkTo } from '../../place.js';
import { Page } from '../../ui/layout.js';
import { EntityFinder } from './entity-finder.js';

export function Entities(): ReactNode {
  return (
    <Page title="Entities">
      <EntityFinder linkOf={(key) => linkTo(['entities', key])} />
    </Page>
  );
}
