import type { Command } from 'commander';
import { json, lazily } from './command-parts.js';

export function addSourceCommands(program: Command): void {
  program
    .command('import')
    .description('load runs of GitHub Actions, GitLab CI, Argo, Tekton, Temporal, OTLP, CDEvents, or plain logs')
    .argument('<path...>', 'files, folders, or - for standard input')
    .option('--process <name>', 'file the runs under this process')
    .option('--entity <name>', 'file the runs under this entity')
    .option('--team <name>', 'the team of entities that are new')
    .option('--status <status>', 'how the runs of plain logs ended')
    .addOption(json())
    .action(lazily(async () => (await import('./commands/import.js')).importFiles));

  program
    .command('sync')
    .description("pull runs, jobs and failed jobs' logs, with GITHUB_TOKEN or GITLAB_TOKEN")
    .argument('<system>', 'github or gitlab')
    .argument('<path>', 'an owner, a group, or a repository such as acme/shop')
    .option('--since <when>', 'a duration or an ISO date (default: 30d)')
    .option('--api-url <url>', "a self-hosted service's API (GITHUB_API_URL, CI_API_V4_URL)")
    .option('--save', 'keep it as a source, which the server polls')
    .addOption(json())
    .action(lazily(async () => (await import('./commands/sync.js')).sync));

  program
    .command('sync-tools')
    .description('store the tools that another MCP server has now, and say what changed')
    .argument('<service>', 'an ExternalService of the type mcp')
    .option('--dry-run', 'store nothing')
    .addOption(json())
    .action(lazily(async () => (await import('./commands/sync-tools.js')).syncTools));

  program
    .command('sources')
    .description('list the connected sources, and when each was last synced')
    .addOption(json())
    .action(lazily(async () => (await import('./commands/sources.js')).sources));
}
