import { LRUCache } from 'lru-cache';
import { linesOf, readable, stripAnsi } from './clean.js';
import { MASK, isSecretName, maskPatterns } from './secret-patterns.js';

/** Shorter values would be masked in too much ordinary text. */
const MIN_SECRET_LENGTH = 4;
const MIN_PART_LENGTH = 8;
/** Up to this many forms, a search for each is faster than one walk over the text. */
const FEW_FORMS = 200;
const PLAIN_WORD = /^(?:true|false|null|none|\*+)$/i;
const ABOUT_A_SECRET =
  /^(?:user|.*name|namespace|env|environment|version|email|(?:client_?)?id|type|kind|method|provider|scopes?|region|host|port|url|path|file)$/i;

const NAME_LENGTH = 100;
const KEPT_NAMES = 20_000;
/** Short texts in which no pattern finds anything. The names of steps, processes and entities come again and again. */
const plainNames = new Set<string>();

/** The ways in which a secret turns up in output. */
function formsOf(value: string): string[] {
  const secret = value.trim().toWellFormed();
  if (secret.length < MIN_SECRET_LENGTH || PLAIN_WORD.test(secret)) return [];
  const bytes = Buffer.from(secret);
  // Inside longer base64, a secret's characters depend on where it starts, and the ones at its edges on its neighbours.
  const encoded = [0, 1, 2].map((shift) =>
    Buffer.concat([Buffer.alloc(shift), bytes])
      .toString('base64')
      .slice(Math.ceil((shift * 4) / 3), Math.floor(((shift + bytes.length) * 4) / 3)),
  );
  const urlSafe = encoded.map((form) => form.replaceAll('+', '-').replaceAll('/', '_'));
  const parts = [...linesOf(secret).map((line) => line.trim()), bytes.toString('base64'), ...encoded, ...urlSafe];
  return [
    ...(secret.includes('\n') ? [] : [secret]),
    encodeURIComponent(secret),
    new URLSearchParams({ s: secret }).toString().slice(2),
    JSON.stringify(secret).slice(1, -1),
    ...parts.filter((part) => part.length >= MIN_PART_LENGTH),
  ];
}

/** Masks the secrets it was told of, in any of their forms, and whatever else looks like one. */
export class Redactor {
  private readonly forms = new Set<string>();
  /** By their first characters. No form is shorter than a secret. */
  private readonly byStart = new Map<string, string[]>();

  /** It also masks what `base` does. */
  constructor(
    secrets: Iterable<string> = [],
    private readonly base?: Redactor,
  ) {
    this.learn(secrets);
  }

  learn(secrets: Iterable<string>): void {
    for (const form of [...secrets].flatMap(formsOf)) {
      if (this.forms.has(form)) continue;
      this.forms.add(form);
      const start = form.slice(0, MIN_SECRET_LENGTH);
      if (!this.byStart.get(start)?.push(form)) this.byStart.set(start, [form]);
    }
  }

  /** For names, messages and other short text. */
  text(text: string): string {
    if (plainNames.has(text) && this.knownCount === 0) return text;
    const masked = this.mask(readable(text));
    if (masked === text && text.length <= NAME_LENGTH) {
      if (plainNames.size === KEPT_NAMES) plainNames.clear();
      plainNames.add(text);
    }
    return masked;
  }

  /** For log output, which keeps its lines, and its colours on every line that holds no secret. */
  log(text: string): string {
    const plain = stripAnsi(text);
    const masked = this.mask(plain);
    if (plain.length === text.length) return masked;
    if (masked === plain) return this.mask(text);
    const [plainLines, rawLines] = [plain.split('\n'), this.mask(text).split('\n')];
    return masked
      .split('\n')
      .map((line, i) => (line === plainLines[i] ? rawLines[i] : line))
      .join('\n');
  }

  /** For JSON. A value under a secret-looking name is masked whole. */
  value(value: unknown, name = ''): unknown {
    if (holdsSecret(name, value) || this.isKnownNumber(value)) return MASK;
    if (typeof value === 'string') return this.text(value);
    if (typeof value !== 'object' || value === null) return value;
    const entries = Object.entries(value).map(
      ([key, item]) => [key, this.value(item, nameOf(key, value, name))] as const,
    );
    if (Array.isArray(value)) return entries.map(([, item]) => item);
    return Object.fromEntries(entries.map(([key, item]) => [this.text(key), item]));
  }

  /** Masks the known secrets alone, in text that was stored before they were known. */
  known(text: string): string {
    return this.formsIn(text)
      .toSorted((a, b) => b.length - a.length)
      .reduce((masked, form) => masked.replaceAll(form, MASK), text);
  }

  /** The same for every text in a JSON value. */
  knownIn<Value>(value: Value): Value {
    if (typeof value === 'string') return this.known(value) as Value;
    if (this.isKnownNumber(value)) return MASK as Value;
    if (typeof value !== 'object' || value === null || this.knownCount === 0) return value;
    if (Array.isArray(value)) return value.map((item: unknown) => this.knownIn(item)) as Value;
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [this.known(key), this.knownIn(item)]),
    ) as Value;
  }

  get knownCount(): number {
    return this.forms.size + (this.base?.knownCount ?? 0);
  }

  private formsIn(text: string): string[] {
    const found = this.base?.formsIn(text) ?? [];
    const starts = new Set<string>();
    if (this.forms.size <= FEW_FORMS) return [...found, ...[...this.forms].filter((form) => text.includes(form))];
    for (let i = 0; i < text.length; i++) {
      const start = text.slice(i, i + MIN_SECRET_LENGTH);
      if (this.byStart.has(start)) starts.add(start);
    }
    return [
      ...found,
      ...[...starts].flatMap((start) => this.byStart.get(start)!.filter((form) => text.includes(form))),
    ];
  }

  private isKnownNumber(value: unknown): boolean {
    return typeof value === 'number' && this.formsIn(String(value)).includes(String(value));
  }

  private mask(text: string): string {
    return maskPatterns(this.known(text));
  }
}

const verdicts = new LRUCache<string, boolean>({ max: 2000, memoMethod: isSecretName });

/** The same few keys come again and again. */
function isSecretKey(name: string): boolean {
  return name.length > 40 ? isSecretName(name) : verdicts.memo(name);
}

/** The name that a member is judged by: `{secrets: {db: x}}` and `{name: 'TOKEN', value: x}` both call x a secret. */
function nameOf(key: string, holder: object, holderName: string): string {
  if (Array.isArray(holder)) return holderName;
  if (key === 'value' && 'name' in holder && typeof holder.name === 'string' && isSecretName(holder.name))
    return holder.name;
  return isSecretKey(holderName) && !ABOUT_A_SECRET.test(key) ? holderName : key;
}

function holdsSecret(name: string, value: unknown): value is string | number {
  return ((typeof value === 'string' && value !== '') || typeof value === 'number') && isSecretKey(name);
}

/** The secrets in an environment or a set of parameters: values under secret-looking names, and passwords in URLs. */
export function secretsIn(value: unknown, name = ''): string[] {
  if (holdsSecret(name, value)) return [String(value)];
  if (typeof value === 'string') return /:\/\/[^\s/:@]{0,200}:([^\s/]{8,500})@/.exec(value)?.slice(1) ?? [];
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, item]) => secretsIn(item, nameOf(key, value, name)));
}
