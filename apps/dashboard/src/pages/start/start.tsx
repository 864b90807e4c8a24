import type { ReactNode } from 'react';
import { Page } from '../../ui/layout.js';

export function Start(): ReactNode {
  return <Page title="Start">{null}</Page>;
}
