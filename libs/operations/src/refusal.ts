export interface Problem {
  code: string;
  message: string;
  /** How to mend the call. Never holds text from a log. */
  hint: string;
  retryAfterSeconds?: number;
}

/** A call that Runlens declines, as against a fault of its own. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
    readonly hint: string,
    /** Further fields of the problem. */
    readonly details: object = {},
  ) {
    super(message);
  }

  /** The refusal that another process has sent. */
  static from({ status, code, message, hint, ...details }: Problem & { status: number }): Refusal {
    return new Refusal(status, code, message, hint, details);
  }

  reworded(change: (text: string) => string): Refusal {
    return new Refusal(this.status, this.code, change(this.message), change(this.hint), this.details);
  }

  get problem(): Problem {
    return { code: this.code, message: this.message, hint: this.hint, ...this.details };
  }
}

export function invalid(message: string, hint: string): Refusal {
  return new Refusal(400, 'INVALID_ARGUMENT', message, hint);
}

export function forbidden(permission: string, what: string): Refusal {
  const hint = `Ask an admin for a role binding that grants ${permission}. describe_me shows what you hold.`;
  return new Refusal(403, 'FORBIDDEN', `${what} needs the permission ${permission}.`, hint);
}

/** Hidden and absent objects must get the same words. */
export function notFound(what: string, reference: string, hint: string): Refusal {
  return new Refusal(404, 'NOT_FOUND', `${what} ${quote(reference)}: not found, or no access.`, hint);
}

export function ambiguous(what: string, reference: string, candidates: string[]): Refusal {
  const hint = `Use one of: ${candidates.slice(0, 10).join(', ')}.`;
  return new Refusal(400, 'AMBIGUOUS', `${what} ${quote(reference)} matches more than one.`, hint);
}

/** A caller's value, short enough for an error message. */
export function quote(value: unknown): string {
  const text = JSON.stringify(value) ?? 'nothing';
  return text.length > 100 ? `${text.slice(0, 99).toWellFormed()}…` : text;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
