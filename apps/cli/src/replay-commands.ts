import type { Command } from 'commander';
import { json, lazily, repeated } from './command-parts.js';

export function addReplayCommands(program: Command): void {
  program
    .command('export')
    .description('print a run as one redacted NDJSON file, to import, diagnose or replay elsewhere')
    .argument('<run>')
    .option('--logs <which>', 'all, failed or none (default: all)')
    .option('--jest <dir>', 'write it there, with a test of it')
    .option(
      '--against <path>',
      "with --jest: the definitions to test (default: the project's files that define them)",
      repeated,
    )
    .option('--expect <status>', 'with --jest: how the run should end (default: Completed)')
    .action(lazily(async () => (await import('./commands/export.js')).exportRun));

  program
    .command('replay')
    .description("feed recordings' outcomes to the engine, offline, and show the first divergence")
    .argument('<file...>', 'recordings, folders of them, or - for standard input')
    .option('--against <path>', 'a file or folder of definitions (default: those that each run pinned)', repeated)
    .option(
      '--outcome <step=outcome>',
      'what if it had been Success, Failed, Timeout, an answer, or {"response":{…}}',
      repeated,
    )
    .option('-p, --param <name=value>', 'what if the parameter had had this value', repeated)
    .option('--assume', 'let what has no outcome succeed')
    .option('--junit <file>', 'also write the results there as JUnit XML')
    .addOption(json())
    .action(lazily(async () => (await import('./commands/replay.js')).replayFiles));
}
