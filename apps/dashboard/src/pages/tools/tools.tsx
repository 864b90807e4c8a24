import type { ReactNode } from 'react';
import { Page } from '../../ui/layout.js';

export function Tools(): ReactNode {
  return <Page title="Tools">{null}</Page>;
}
