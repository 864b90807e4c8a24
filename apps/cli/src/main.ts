import { CommanderError } from 'commander';
import { Refusal, messageOf } from '#operations/refusal';
import { createProgram } from './program.js';
import { UsageError } from './settings.js';
import { note } from './terminal.js';

function exitCodeFor(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  note(`runlens: ${messageOf(error)}`, ...(error instanceof Refusal ? [error.hint] : []));
  return error instanceof UsageError || (error instanceof Refusal && error.code === 'INVALID_ARGUMENT') ? 2 : 1;
}

// A reader that has had enough, such as `head`, is no failure.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') process.exitCode = exitCodeFor(error);
});
process.stderr.on('error', () => undefined);

try {
  await createProgram().parseAsync();
} catch (error) {
  process.exitCode = exitCodeFor(error);
}
