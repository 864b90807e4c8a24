import './tools.css';
import type { ReactNode } from 'react';
import { Page } from '../../ui/layout.js';
import { HeldCalls } from './held-calls.js';
import { ToolList } from './tool-list.js';

export function Tools(): ReactNode {
  return (
    <Page title="Tools" tools={<a href="api/v2/openapi.json">OpenAPI</a>}>
      <HeldCalls />
      <ToolList />
    </Page>
  );
}
