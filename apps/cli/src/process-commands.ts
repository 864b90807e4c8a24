import type { Command } from 'commander';
import { json, lazily, listed, repeated } from './command-parts.js';

function startCommand(program: Command, name: string, description: string): Command {
  return program
    .command(name)
    .description(description)
    .argument('<process>')
    .argument('<entity>')
    .option('-p, --param <name=value>', "a parameter; TASK.NAME for one of a task's action", repeated)
    .option('--context <path=text>', 'a value for the context; path:=JSON for one that is not text', repeated)
    .option('--provider <task=name>', "an agent task's provider", repeated)
    .option('--skip <element>', 'leave this element out', listed)
    .addOption(json());
}

/** The commands for processes that Runlens executes. */
export function addProcessCommands(program: Command): void {
  startCommand(program, 'check', 'say what blocks a start; exits with 1 if anything does').action(
    lazily(async () => (await import('./commands/start.js')).check),
  );

  startCommand(program, 'run', 'start a process on an entity, with defaults filled in')
    .option('-f, --follow', 'show its steps until it ends, and do the work if no server does')
    .option('--idempotency-key <key>', 'given again, it finds the same run')
    .action(lazily(async () => (await import('./commands/start.js')).run));

  program
    .command('control')
    .description('pause, resume, stop, retry or restart a run, or settle a step in doubt')
    .argument('<run>')
    .argument('<action>', 'pause, resume, stop, retry, restart or settle')
    .argument('[outcome]', 'for settle: applied, notApplied or failed')
    .option('--step <name>', 'the step to settle, where several are in doubt')
    .option('--response <json>', 'for applied: what store rules read as response')
    .option('--comment <text>')
    .option('-f, --follow', 'then follow it, as run --follow does')
    .addOption(json())
    .action(lazily(async () => (await import('./commands/control.js')).control));

  program
    .command('decide')
    .description('answer the approval or decision that a run waits on')
    .argument('<run>')
    .argument('<decision>', "approve, reject, or one of a decision's answers")
    .option('--step <name>', 'the step, where several wait')
    .option('--comment <text>')
    .option('-f, --follow', 'then follow it, as run --follow does')
    .addOption(json())
    .action(lazily(async () => (await import('./commands/control.js')).decide));

  const secret = program.command('secret').description('store the credentials that actions refer to');
  secret
    .command('set')
    .description('store a credential, read from standard input')
    .argument('<name>')
    .option('--shared', 'for every run, not only your own')
    .action(lazily(async () => (await import('./commands/secret.js')).setSecret));
  secret
    .command('list')
    .description('list the names of credentials')
    .addOption(json())
    .action(lazily(async () => (await import('./commands/secret.js')).listSecrets));
  secret
    .command('delete')
    .description('take a credential out of use')
    .argument('<name>')
    .option('--shared', 'the shared one')
    .action(lazily(async () => (await import('./commands/secret.js')).deleteSecret));
}
