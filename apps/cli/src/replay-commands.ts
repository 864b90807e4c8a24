import type { Command } from 'commander';
import { lazily } from './command-parts.js';

export function addReplayCommands(program: Command): void {
  program
    .command('export')
    .description('print a run as one redacted NDJSON file, to import, diagnose or replay elsewhere')
    .argument('<run>')
    .option('--logs <which>', 'all, failed or none (default: all)')
    .action(lazily(async () => (await import('./commands/export.js')).exportRun));
}
