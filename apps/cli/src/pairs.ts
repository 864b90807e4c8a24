import { UsageError } from './settings.js';

/** What was given with a flag that takes name=value. */
export function pairsOf(flag: string, given: string[] = []): [name: string, value: string][] {
  return given.map((pair) => {
    const at = pair.indexOf('=');
    if (at < 1) throw new UsageError(`${flag} takes name=value, not "${pair}".`);
    return [pair.slice(0, at), pair.slice(at + 1)];
  });
}
