import type { ReactNode } from 'react';
import { Page } from '../../ui/layout.js';

export function Profile(): ReactNode {
  return <Page title="Profile">{null}</Page>;
}
