import type { ReactNode } from 'react';
import { Page } from '../../ui/layout.js';

export function Entity({ reference }: { reference: string }): ReactNode {
  return <Page title="Entity">{reference ?? null}</Page>;
}
