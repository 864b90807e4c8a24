import type { ReactNode } from 'react';
import { Page } from '../../ui/layout.js';

export function Entities(): ReactNode {
  return <Page title="Entities">{null}</Page>;
}
