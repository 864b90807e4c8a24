import { Redactor } from '#evidence/redactor';

const PATTERNS_ONLY = new Redactor();
const redactors = new WeakMap<string[], Redactor>();

export function redactorOf(secrets: string[]): Redactor {
  if (secrets.length === 0) return PATTERNS_ONLY;
  const redactor = redactors.get(secrets) ?? new Redactor(secrets);
  redactors.set(secrets, redactor);
  return redactor;
}

/** The longer list takes the redactor over, or a loop that stores a secret each time would build it again each time. */
export function withSecrets(secrets: string[], more: string[]): string[] {
  const added = [...new Set(more)].filter((secret) => !secrets.includes(secret));
  if (added.length === 0) return secrets;
  const all = secrets.concat(added);
  const redactor = redactors.get(secrets);
  if (redactor) {
    redactors.delete(secrets);
    redactor.learn(added);
    redactors.set(all, redactor);
  }
  return all;
}
