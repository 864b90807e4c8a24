import { InvalidArgumentError, Option } from 'commander';
import type { Command } from 'commander';
import { settingsOf } from './settings.js';
import type { GlobalOptions, Settings } from './settings.js';

/** A command's code. It takes its arguments in order, after the settings and options, and may give an exit code. */
type Handler = (settings: Settings, options: never, ...args: never[]) => Promise<number | void>;

export function whole(value: string): number {
  if (!/^\d{1,15}$/.test(value)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(value);
}

export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];
export const listed = (value: string, earlier: string[] = []): string[] => [
  ...earlier,
  ...value.split(',').map((part) => part.trim()),
];
export const json = (): Option => new Option('--json', 'print JSON');

/** Loads a command's code only when it is run, so that each starts as fast as it can. */
export function lazily(load: () => Promise<Handler>): (this: Command) => Promise<void> {
  return async function () {
    const settings = settingsOf(this.optsWithGlobals<GlobalOptions>());
    process.exitCode = (await (await load())(settings, this.opts() as never, ...(this.processedArgs as never[]))) ?? 0;
  };
}
