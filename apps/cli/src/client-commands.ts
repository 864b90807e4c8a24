import type { Command } from 'commander';
import { json, lazily, whole } from './command-parts.js';

/** The commands that set up an MCP client, and find out why one does not work. */
export function addClientCommands(program: Command): void {
  program
    .command('connect')
    .description("print an MCP client's configuration, for the data folder or for --url")
    .argument('[client...]', 'claude-code, claude-desktop, cursor, vs-code, lm-studio, opencode or deepseek-harness')
    .option('--allow-write', 'add the operate collection')
    .option('--portal', 'add the portal collection; without --allow-write, only what reads')
    .action(lazily(async () => (await import('./commands/connect.js')).printConfiguration));

  program
    .command('doctor')
    .description('check, layer by layer, that an MCP client can work; exits with 1 if not')
    .option('--allow-write', 'also check that it may start processes')
    .option('--timeout <seconds>', 'how long to wait for each answer', whole, 30)
    .option('--report <file>', 'save the findings as JSON, without secrets')
    .addOption(json())
    .action(lazily(async () => (await import('./commands/doctor.js')).doctor));
}
