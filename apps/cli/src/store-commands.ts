import type { Command } from 'commander';
import { json, lazily } from './command-parts.js';

export function addStoreCommands(program: Command): void {
  program
    .command('verify')
    .description('check the event log, and compare the views with ones rebuilt from it')
    .addOption(json())
    .action(lazily(async () => (await import('./commands/verify.js')).verify));

  program
    .command('rebuild')
    .description('replace the views with ones rebuilt from the event log')
    .addOption(json())
    .action(lazily(async () => (await import('./commands/verify.js')).rebuild));

  program
    .command('backup')
    .description('copy the store, also while it is in use; the encryption key is left out')
    .argument('<target>', 'a new file, or a folder to put one in')
    .option('--with-key', 'write the encryption key beside it')
    .addOption(json())
    .action(lazily(async () => (await import('./commands/backup.js')).backup));

  program
    .command('restore')
    .description('fill an empty data folder or shared log from a backup, with its unfinished runs paused')
    .argument('[backup]', 'its file, or a folder to take the newest from')
    .option('--in-place', "without a backup: go on from a shared log that was put back by its server's tools")
    .option('--key-file <path>', "the store's encryption.key (or RUNLENS_ENCRYPTION_KEY)")
    .addOption(json())
    .action(lazily(async () => (await import('./commands/backup.js')).restoreBackup));

  program
    .command('migrate')
    .description("move the folder's store to an empty PostgreSQL or EventStoreDB log, and verify it")
    .option('--to <url>', 'a postgres:// or esdb:// address (or RUNLENS_EVENT_LOG)')
    .addOption(json())
    .action(lazily(async () => (await import('./commands/migrate.js')).migrateStore));
}
