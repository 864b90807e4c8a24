import { createRequire } from 'node:module';
import type MarkdownIt from 'markdown-it';

const plain = (heading: string): string => heading.replace(/^#+/, '').trim().replaceAll(/\s+/g, ' ').toLowerCase();

export interface Heading {
  title: string;
  /** From its own line up to the next heading that is no deeper. */
  text: string;
}

/** All headings of a Markdown text, and those among them with this title. */
export function headingsIn(text: string, title: string): { all: string[]; found: Heading[] } {
  const Parser = createRequire(import.meta.url)('markdown-it') as typeof MarkdownIt;
  const tokens = new Parser('commonmark').disable('inline').parse(text, {});
  const headings = tokens.flatMap(({ type, tag, map, level }, i) =>
    type === 'heading_open' && level === 0 ? [{ title: tokens[i + 1]!.content, tag, line: map![0] }] : [],
  );
  const lines = text.split('\n');
  // Two are enough to tell that the title is ambiguous.
  const found = headings
    .filter((heading) => plain(heading.title) === plain(title))
    .slice(0, 2)
    .map((own) => {
      const next = headings.find(({ tag, line }) => line > own.line && tag <= own.tag);
      return { title: own.title, text: lines.slice(own.line, next?.line).join('\n').trim() };
    });
  return { all: headings.map((heading) => heading.title), found };
}
