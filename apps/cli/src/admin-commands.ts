import type { Command } from 'commander';
import { json, lazily, listed, whole } from './command-parts.js';

export function addAdminCommands(program: Command): void {
  program
    .command('delete')
    .description('delete a definition; its runs stay')
    .argument('<kind>', 'such as entity, process or rolebinding')
    .argument('<name>')
    .action(lazily(async () => (await import('./commands/delete.js')).remove));

  program
    .command('purge')
    .description("remove a run's logs and messages for good, for a secret that slipped through")
    .argument('<run>')
    .addOption(json())
    .action(lazily(async () => (await import('./commands/purge.js')).purge));

  program
    .command('confirm')
    .description('approve or reject a call that is held for a person; with no id, list those')
    .argument('[id]')
    .option('--yes', 'approve without being asked')
    .option('--reject', 'reject it')
    .option('--comment <text>')
    .addOption(json())
    .action(lazily(async () => (await import('./commands/confirm.js')).confirm));

  program
    .command('audit')
    .description('list who called what, newest first')
    .option('--since <when>', 'as for runs (default: 24h)')
    .option('--until <when>')
    .option('--user <user>', 'only by this user', listed)
    .option('--tool <name>', 'only of this tool', listed)
    .option('--kind <kind>', 'only read, write or execute', listed)
    .option('--refused', 'only calls that were refused')
    .option('--limit <n>', 'rows to show', whole)
    .option('--offset <n>', 'rows to skip', whole)
    .addOption(json())
    .action(lazily(async () => (await import('./commands/audit.js')).audit));
}
