import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { API_PREFIX } from '#operations/openapi';
import type { ToolServer } from '../providers/adapter.js';

/** How an agent reaches Runlens's tools: at a server's address where there is one, and else through the data folder. */
export class ToolServerChoice {
  current: ToolServer;

  constructor(folder: string) {
    const root = dirname(createRequire(import.meta.url).resolve('#package'));
    this.current = { command: process.execPath, args: [join(root, 'bin/runlens.js'), 'mcp', '--data', folder] };
  }

  serveAt(baseUrl: string): void {
    this.current = { url: `${baseUrl}${API_PREFIX}/mcp` };
  }
}
