import type { ReactNode } from 'react';
import { Page } from '../../ui/layout.js';

export function Run({ reference }: { reference: string }): ReactNode {
  return <Page title="Run">{reference ?? null}</Page>;
}
