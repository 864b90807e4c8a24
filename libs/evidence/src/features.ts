import { cleanLine, linesOf } from './clean.js';
import { IS_RED } from './excerpts.js';
import type { Excerpts } from './excerpts.js';
import { kindOf, leadOf, shapeOf } from './line-kinds.js';
import type { Kind } from './line-kinds.js';

export const FEATURES = [
  'red',
  'inFailedCommand',
  'inFirstFailedCommand',
  'inPassedCommand',
  'rightAtTheEnd',
  'nearTheEnd',
  'inTheLastThousandLines',
  'repeat',
  'common',
  'inTellingParagraph',
  'inBlock',
  'deepInBlock',
  'earlyInTheTrouble',
  'lateInTheTrouble',
  'lead',
  'nearFirstLead',
  'nearLastLead',
  'atASilentEnd',
  'indented',
  'justAfterLead',
  'afterLead',
  'justBeforeLead',
  'beforeLead',
  'afterHeading',
  'beforeWrapper',
  'beforeSummary',
  'afterRed',
  'afterFinding',
] as const;
type Feature = (typeof FEATURES)[number];

const NO_FEATURES = Object.fromEntries(FEATURES.map((name) => [name, 0])) as Record<Feature, number>;

/** A line that may be shown, with what is known about it. Each feature lies between 0 and 1. */
export interface Candidate {
  line: number;
  text: string;
  kind: Kind;
  shape: string;
  /** Its strength as the cause of this failure: less where it repeats, or where the command passed. */
  lead: number;
  features: Record<Feature, number>;
}

const STRONG = 4;
const CONTINUES: Kind[] = ['frame', 'caret', 'diff', 'assertion', 'finding'];
const ENDS_BLOCK: Kind[] = ['passed', 'progress', 'command', 'wrapper', 'summary'];

const indentOf = (text: string): number => text.replace(/^\[\w+\]|^E(?= )/, '').search(/\S|$/);

function candidatesOf(excerpts: Excerpts, redact: (text: string) => string): Candidate[] {
  const lines: Candidate[] = [];
  for (const { startLine, text: raw } of excerpts.blocks()) {
    linesOf(redact(raw)).forEach((rawLine, i) => {
      const text = cleanLine(rawLine);
      const kind = kindOf(text);
      const features = { ...NO_FEATURES, red: Number(IS_RED.test(rawLine)) };
      lines.push({ line: startLine + i, text, kind, shape: shapeOf(text), lead: leadOf(kind), features });
    });
  }
  return lines;
}

/** Where the line stands among the commands. */
function addPlace(lines: Candidate[], { sections, totalLines }: Excerpts): void {
  const failing = sections.failing(totalLines);
  let bytesAfter = Infinity;
  for (let i = lines.length - 1; i >= 0; i--) {
    const candidate = lines[i]!;
    const { line, text, kind, features } = candidate;
    const rank = failing.findIndex(({ from, to }) => line >= from && line <= to);
    const section = sections.at(line);
    if (failing[rank]?.to === line) bytesAfter = 0;
    else if (rank < 0 || lines[i + 1]?.line !== line + 1) bytesAfter = Infinity;
    features.inFailedCommand = Number(rank >= 0);
    features.inFirstFailedCommand = Number(rank === 0);
    features.inPassedCommand = Number(section?.verdict === 'passed');
    features.rightAtTheEnd = Math.exp(-bytesAfter / 400);
    features.nearTheEnd = Math.exp(-bytesAfter / 2500);
    features.inTheLastThousandLines = rank < 0 ? 0 : Math.exp((line - failing[rank]!.to) / 1000);
    if (kind !== 'wrapper') bytesAfter += Math.min(text.length, 160) + 1;
    if (rank < 0) candidate.lead *= section?.verdict === 'passed' ? 0.3 : 0.6;
  }
}

function addRepeats(lines: Candidate[], { shapes }: Excerpts): void {
  const seen = new Map<string, number>();
  for (const candidate of lines) {
    const { shape, kind, features } = candidate;
    const earlier = kind === 'filler' || kind === 'caret' ? 0 : (seen.get(shape) ?? 0);
    seen.set(shape, earlier + 1);
    features.repeat = Math.min(1, Math.log2(1 + earlier) / 3);
    features.common = Math.min(1, Math.log10(shapes.get(shape) ?? 1) / 2);
    candidate.lead /= 1 + features.common + features.repeat / 2;
  }
}

/** What the line has from the lines around it, fading with distance. Blank lines are no distance. */
function spread(
  lines: Candidate[],
  name: Feature,
  reach: number,
  direction: 1 | -1,
  valueOf: (line: Candidate) => number,
): void {
  let carried = 0;
  for (let n = 0, i = direction > 0 ? 0 : lines.length - 1; n < lines.length; n++, i += direction) {
    const candidate = lines[i]!;
    if (lines[i - direction]?.line !== candidate.line - direction) carried = 0;
    candidate.features[name] = carried;
    if (candidate.text !== '')
      carried = Math.max(
        valueOf(candidate),
        carried * Math.exp(-(ENDS_BLOCK.includes(candidate.kind) ? 4 : 1) / reach),
      );
  }
}

/** A block is a telling line with what hangs from it: deeper lines, stack frames, carets and differences. */
function addBlocks(lines: Candidate[]): void {
  let head: Candidate | undefined;
  let [strength, length] = [0, 0];
  let paragraph: Candidate[] = [];
  const endParagraph = (): void => {
    const best = paragraph.reduce((most, { lead }) => Math.max(most, lead), 0);
    for (const { features } of paragraph) features.inTellingParagraph = best / 7 / (1 + paragraph.length / 30);
    paragraph = [];
  };
  lines.forEach((candidate, i) => {
    const { line, text, kind, lead, features } = candidate;
    const adjoins = lines[i - 1]?.line === line - 1;
    if (!adjoins || text === '' || ENDS_BLOCK.includes(kind)) endParagraph();
    else paragraph.push(candidate);
    if (text === '' && adjoins) return;
    const hangs =
      head &&
      adjoins &&
      !ENDS_BLOCK.includes(kind) &&
      (indentOf(text) > indentOf(head.text) || CONTINUES.includes(kind));
    if (hangs) [strength, length] = [Math.max(strength, lead), length + 1];
    else [head, strength, length] = [lead >= 2.5 ? candidate : undefined, Math.max(lead, STRONG), 0];
    features.inBlock = head ? strength / 7 : 0;
    features.deepInBlock = head ? Math.min(1, length / 40) : 0;
  });
  endParagraph();
}

/** The line on which the CI system says which command failed, and the last count of failures before it. */
export function verdictsOf(lines: Candidate[]): Candidate[] {
  const own = lines.filter(({ features }) => features.inFirstFailedCommand);
  return [own.at(-1)?.kind === 'wrapper' && own.at(-1), own.findLast(({ kind }) => kind === 'summary')].filter(
    (line) => typeof line === 'object',
  );
}

/** The lines that the excerpts hold, each described for the model. `redact` masks secrets in whole lines. */
export function describeLines(excerpts: Excerpts, redact: (text: string) => string): Candidate[] {
  const lines = candidatesOf(excerpts, redact);
  addPlace(lines, excerpts);
  addRepeats(lines, excerpts);
  addBlocks(lines);
  const lead = (line: Candidate): number => (line.lead / 7) ** 2;
  spread(lines, 'justAfterLead', 4, 1, lead);
  spread(lines, 'afterLead', 20, 1, lead);
  spread(lines, 'justBeforeLead', 3, -1, lead);
  spread(lines, 'beforeLead', 15, -1, lead);
  spread(lines, 'afterHeading', 15, 1, ({ kind, lead: own }) =>
    Number((kind === 'heading' || kind === 'failedTest') && own > 0.5),
  );
  spread(lines, 'beforeWrapper', 8, -1, ({ kind }) => Number(kind === 'wrapper'));
  spread(lines, 'beforeSummary', 15, -1, ({ kind }) => Number(kind === 'summary'));
  spread(lines, 'afterRed', 6, 1, ({ features, kind }) => (kind === 'wrapper' ? 0 : features.red));
  spread(lines, 'afterFinding', 4, 1, ({ kind }) => Number(kind === 'finding'));

  const strong = lines.filter((line) => line.lead >= STRONG);
  const [first, last] = [strong[0], strong.at(-1)];
  const nearEnd = lines.reduce((most, line) => Math.max(most, lead(line) * line.features.nearTheEnd), 0);
  const near = (line: number, other: Candidate | undefined): number =>
    other ? Math.exp(-Math.abs(line - other.line - 3) / 12) : 0;
  let troubleBytes = 0;
  for (const { line, text, lead: own, features } of lines) {
    const troubled = Math.max(own / 7, features.inBlock, features.justAfterLead);
    features.earlyInTheTrouble = troubled * Math.exp(-troubleBytes / 2000);
    features.lateInTheTrouble = troubled * Math.min(1, troubleBytes / 10_000);
    if (features.inFailedCommand) troubleBytes += troubled * Math.min(text.length, 160);
    features.lead = own / 7;
    features.nearFirstLead = near(line, first);
    features.nearLastLead = near(line, last);
    features.atASilentEnd = features.nearTheEnd * (1 - nearEnd);
    features.indented = Number(indentOf(text) > 1);
  }
  return lines;
}
