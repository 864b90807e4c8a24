import type { ReactNode } from 'react';
import { Page } from '../../ui/layout.js';

export function Runs(): ReactNode {
  return <Page title="Runs">{null}</Page>;
}
