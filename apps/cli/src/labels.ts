import { UsageError } from './settings.js';

/** The pairs given with --label. */
export function labelPairs(labels: string[] = []): [name: string, value: string][] {
  return labels.map((label) => {
    const at = label.indexOf('=');
    if (at < 1) throw new UsageError(`--label takes name=value, not "${label}".`);
    return [label.slice(0, at), label.slice(at + 1)];
  });
}
