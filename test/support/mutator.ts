const NUMBERS = [0, -1, 1, 2, 0.5, 255, 65_536, 2 ** 31, 2 ** 32, 2 ** 53, -(2 ** 53), 8.64e15, 1e21, 1e308, 5e-324];
const DATES = [
  ['0000-01-01T00:00:00Z', '0001-01-01T00:00:00Z', '1969-12-31T23:59:59Z', '9999-12-31T23:59:59.999999999-23:59'],
  ['+275760-09-13T00:00:00Z', '-000001-01-01T00:00:00Z', '2026-02-30T24:00:60Z', '2026-05-24 10:00:00 UTC'],
  ['2026-05-24', '2026-W21-7', '0s', '-1h', '99999999999999w', '1e400s', '18446744073709551615', '9'.repeat(400)],
].flat();
const KEYS = ['__proto__', 'constructor', 'toString', 'valueOf', 'toJSON', 'length', 'then', '', '\ud800', 'a.b'];
const TEXTS = [
  [' ', '\0', '\n', '\r', '\ufeff', '\udc00x', '😀', 'İ', '\u001b[31m', '%', '%ff', '*', '/', '../..', '\\', '"'],
  ['{{', '{{ a.b }}', '{% if %}', '$&', '(', '[', 'null', 'NaN', '-1', 'http://[', '&a [*a]', 'a'.repeat(5000)],
  KEYS,
].flat();
const NESTED = JSON.parse(`${'{"a":['.repeat(150)}${']}'.repeat(150)}`);
const UNPRINTABLE = { toString: 1, valueOf: 1 };
const OTHERS = [null, null, true, false, [], {}, [null], [[]], [{}], UNPRINTABLE, [UNPRINTABLE], NESTED];

type Place = [holder: any, key: string];

/** An assignment to `__proto__` would set the prototype, where JSON.parse makes a field. */
const put = ([holder, key]: Place, value: unknown) =>
  Object.defineProperty(holder, key, { value, enumerable: true, writable: true, configurable: true });

const copyOf = <Value>(value: Value): Value => JSON.parse(JSON.stringify(value ?? null));

function placesIn(holder: any, depth = 0): Place[] {
  if (typeof holder !== 'object' || holder === null || depth > 16) return [];
  return Object.keys(holder).flatMap((key): Place[] => [[holder, key], ...placesIn(holder[key], depth + 1)]);
}

/** Small changes to valid input, so that most of it still gets past the first check. `draws` decide them all. */
export class Mutator {
  private drawn = 0;

  constructor(
    private readonly draws: number[],
    private readonly secret: string,
  ) {}

  below(limit: number): number {
    return this.draws[this.drawn++ % this.draws.length]! % limit;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.below(items.length)]!;
  }

  /** The secret goes in last, since a later change could spoil the form by which it is known. */
  json<Value>(valid: Value, changes = this.pick([0, 1, 1, 1, 2, 3])): Value {
    const root = { value: copyOf(valid) };
    for (let left = changes; left > 0; left--) this.change(placesIn(root));
    const texts = placesIn(root).filter(([holder, key]) => typeof holder[key] === 'string');
    if (texts.length > 0 && (changes === 0 || this.below(2) === 0)) {
      const [holder, key] = this.pick(texts);
      const planted = this.pick([this.secret, `${holder[key]} ${this.secret}`, `${this.secret} ${holder[key]}`]);
      if (this.below(6) === 0 && !Array.isArray(holder)) put([holder, this.secret], holder[key]);
      else put([holder, key], planted);
    }
    return copyOf(root.value);
  }

  bytes(valid: Uint8Array): Buffer {
    const [from, other, length] = [this.below(valid.length + 1), this.below(valid.length + 1), 1 + this.below(40)];
    const [head, tail] = [valid.subarray(0, from), valid.subarray(from)];
    const ways = [
      [head],
      [head, tail.subarray(length)],
      [head, valid.subarray(other, other + length), tail],
      [head, Buffer.of(this.below(256)), tail.subarray(1)],
      [head, Buffer.of(this.below(256)), tail.subarray(1)],
      [head, Buffer.from(this.pick(TEXTS)), tail],
    ];
    return Buffer.concat(this.pick(ways));
  }

  text(valid: string): string {
    return this.bytes(Buffer.from(valid)).toString();
  }

  /** Values as a file holds them, changed either before or after they are written. */
  file<Item>(valid: Item[], write: (item: Item) => string = JSON.stringify, separator = '\n'): string {
    if (this.below(4) === 0) return this.text(valid.map((item) => write(item)).join(separator));
    return [this.json(valid)]
      .flat()
      .map((item) => write(item as Item))
      .join(separator);
  }

  private change(places: Place[]): void {
    const [place, [donor, donorKey]] = [this.pick(places), this.pick(places)];
    const [holder, key] = place;
    const value = holder[key];
    const odd = () => copyOf(this.pick(this.pick<unknown[]>([NUMBERS, DATES, TEXTS, OTHERS, OTHERS])));
    const alike = () => {
      if (typeof value === 'number') return this.pick(NUMBERS);
      if (Array.isArray(value)) return this.pick([value.toReversed(), [...value, ...copyOf(value)], value.slice(1)]);
      if (typeof value !== 'string') return odd();
      return /^\d/.test(value) ? this.pick(DATES) : this.pick([this.text(value), this.pick(KEYS), this.pick(TEXTS)]);
    };
    const namesake = () => this.pick(places.filter(([, own]) => own === key))[0][key];
    this.pick<() => unknown>([
      () => put(place, odd()),
      () => put(place, odd()),
      () => put(place, alike()),
      () => put(place, alike()),
      () => put(place, copyOf(donor[donorKey])),
      () => put(place, copyOf(namesake())),
      () => (Array.isArray(holder) ? holder.splice(Number(key), 1) : place === places[0] || delete holder[key]),
      () => Array.isArray(holder) || put([holder, this.pick(KEYS)], this.pick([copyOf(value), odd()])),
    ])();
  }
}
