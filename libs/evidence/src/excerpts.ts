import { cleanLine } from './clean.js';
import { TROUBLE, kindOf, leadOf, shapeOf } from './line-kinds.js';
import { MARK, Sections } from './sections.js';

const BLOCK_LINES = 16;
const KEPT_BLOCKS = 60;
/** How many blocks before a command's end, or the log's, are kept whatever they hold. */
const END_BLOCKS = 6;
/** Lines are cut to this, and their last word dropped, so that no part of a secret is left that cannot be recognised. */
const RAW_LENGTH = 4000;
const MAX_SHAPES = 20_000;
const END_PRIORITY = 9;
const RED = 3;

const NOTABLE = new RegExp(`${TROUBLE.source}|${MARK.source}|\\[(?:[01];)?[39]1(?:;1)?m`, 'gi');
export const IS_RED = /\[(?:[01];)?[39]1(?:;1)?m\s*\S/;

export interface Block {
  startLine: number;
  /** Whole raw lines, each with its LF. */
  text: string;
  /** The strength of its most telling line. */
  lead: number;
  /** What it has from the blocks around it, too. */
  priority: number;
}

/** A password in a URL, in quotes or in a tag may hold a separator, and is recognised only by what closes it. */
const UNCLOSED =
  /(?::\/\/[^\s/@"']{0,700}|(?:[:=>]|password) ?\\?(?:"[^"]{0,500}|'[^']{0,500})|<password>[^<]{0,500})$/i;

/** Cuts at a separator, however far back that is: a word that does not fit is dropped whole. */
function cut(raw: string): string {
  if (raw.length <= RAW_LENGTH) return raw;
  const head = raw.slice(0, RAW_LENGTH);
  const end = Math.max(0, ...[' ', '\t', ',', ':'].map((separator) => head.lastIndexOf(separator)));
  return `${head.slice(0, end).replace(UNCLOSED, '')}…`;
}

/**
 * Passes over a log once, and keeps the few hundred lines that may explain its failure: those around telling lines, and
 * those before the end of a failed command. Only lines with a notable word are looked at one by one.
 */
export class Excerpts {
  totalLines = 0;
  sections = new Sections();
  /** How often each shape of notable line has come. */
  shapes = new Map<string, number>();
  private kept: Block[] = [];
  /** The latest blocks, whose priority a later line can still raise. */
  private recent: Block[] = [];

  /** `text` is whole lines, but for the log's last. */
  push(text: string): void {
    const nextNotable = (from: number): number => {
      NOTABLE.lastIndex = from;
      return NOTABLE.test(text) ? NOTABLE.lastIndex : Infinity;
    };
    let notable = nextNotable(0);
    let block = this.recent.at(-1);
    let unsaved = 0;
    for (let start = 0; start < text.length;) {
      const end = text.indexOf('\n', start) + 1 || text.length;
      if (this.totalLines++ % BLOCK_LINES === 0) {
        if (block) block.text += text.slice(unsaved, start);
        [block, unsaved] = [this.beginBlock(), start];
      }
      if (notable <= end) {
        this.read(block!, text.slice(start, end));
        notable = nextNotable(end);
      }
      if (end - start > RAW_LENGTH) {
        block!.text += `${text.slice(unsaved, start)}${cut(lastOnScreen(text.slice(start, end)))}\n`;
        unsaved = end;
      }
      start = end;
    }
    if (block) block.text += text.slice(unsaved);
  }

  copy(): Excerpts {
    const { sections, ...rest } = structuredClone<Excerpts>(this);
    return Object.assign(new Excerpts(), rest, { sections: Object.assign(new Sections(), sections) });
  }

  /** In the order of the log. */
  blocks(): Block[] {
    return [...this.best(), ...this.recent];
  }

  private read(block: Block, raw: string): void {
    if (MARK.test(raw) && this.sections.read(this.totalLines, raw)) {
      const failures = this.sections.all.filter(({ verdict }) => verdict === 'failed').length;
      for (const near of this.recent) near.priority = Math.max(near.priority, END_PRIORITY - Math.min(4, failures / 2));
    }
    const line = cleanLine(raw.length > RAW_LENGTH ? raw.slice(0, RAW_LENGTH) : raw);
    const shape = shapeOf(line);
    const seen = this.shapes.get(shape) ?? 0;
    if (seen > 0 || this.shapes.size < MAX_SHAPES) this.shapes.set(seen > 0 ? shape : own(shape), seen + 1);
    if (seen > 8) return;
    const lead = Math.max(leadOf(kindOf(line)), IS_RED.test(raw) ? RED : 0) / (1 + seen / 3);
    if (lead <= block.lead) return;
    block.lead = lead;
    block.priority = Math.max(block.priority, lead);
    const before = this.recent.at(-2);
    if (before) before.priority = Math.max(before.priority, lead - 1);
  }

  private beginBlock(): Block {
    const [twoBack, oneBack] = [this.recent.at(-2)?.lead ?? 0, this.recent.at(-1)?.lead ?? 0];
    const block = {
      startLine: this.totalLines,
      text: '',
      lead: 0,
      priority: Math.max(0, oneBack - 0.5, twoBack - 2.5),
    };
    const old = this.recent.push(block) > END_BLOCKS ? this.recent.shift() : undefined;
    if (old && old.priority > 1 && this.kept.push({ ...old, text: own(old.text) }) > 4 * KEPT_BLOCKS)
      this.kept = this.best();
    return block;
  }

  /** Among equals, both the first (where trouble began) and the last (which ended the step) are worth keeping. */
  private best(): Block[] {
    const worth = new Map(
      this.kept.map((block) => {
        const { verdict, cleanup } = this.sections.at(block.startLine + BLOCK_LINES / 2) ?? {};
        return [
          block,
          block.priority +
            (verdict === 'failed' ? 2 : 0) -
            (block.priority < 8 && (verdict === 'passed' || cleanup) ? 3 : 0),
        ];
      }),
    );
    const ranked = (direction: number): Block[] =>
      this.kept.toSorted((a, b) => worth.get(b)! - worth.get(a)! || direction * (a.startLine - b.startLine));
    const chosen = new Set([...ranked(1).slice(0, KEPT_BLOCKS / 2), ...ranked(-1).slice(0, (KEPT_BLOCKS * 2) / 3)]);
    return this.kept.filter((block) => chosen.has(block));
  }
}

/** A slice of a string holds on to all of it. This copy does not. */
function own(text: string): string {
  return ` ${text}`.slice(1);
}

/** Of a long line that redraws itself, as a progress bar does, only the end is ever seen. */
function lastOnScreen(raw: string): string {
  const line = raw.trimEnd();
  return line.slice(line.lastIndexOf('\r') + 1);
}
