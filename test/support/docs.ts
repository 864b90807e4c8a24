import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import MarkdownIt from 'markdown-it';
import { ROOT } from './runlens.js';

export interface Code {
  page: string;
  /** The page and the line. */
  at: string;
  /** A block's language, or `inline`. */
  language: string;
  /** The heading that it stands under. */
  heading: string;
  /** Of a `console` block, only what is typed. */
  text: string;
}

export interface Page {
  path: string;
  code: Code[];
  links: string[];
  anchors: string[];
}

/** A command goes on in the indented lines after one that ends in a comma, a pipe or a backslash. */
function typedIn(session: string): string {
  return [...session.matchAll(/^\$ ((?:.*[,|\\]\n(?= ))*.*\n)/gm)].map(([, command]) => command).join('');
}

/** As GitHub makes it. */
const anchorOf = (heading: string) =>
  heading
    .toLowerCase()
    .replace(/[^\p{L}\p{N} _-]/gu, '')
    .replaceAll(' ', '-');

function readPage(path: string): Page {
  const page: Page = { path, code: [], links: [], anchors: [] };
  const tokens = new MarkdownIt().parse(readFileSync(join(ROOT, path), 'utf8'), {});
  let [heading, line] = ['', 0];
  const add = (language: string, text: string) =>
    page.code.push({ page: path, at: `${path}:${line + 1}`, language, heading, text });
  for (const [i, { type, map, info, content, children }] of tokens.entries()) {
    line = map?.[0] ?? line;
    if (tokens[i - 1]?.type === 'heading_open') page.anchors.push(anchorOf((heading = content)));
    if (type === 'fence') add(info, info === 'console' ? typedIn(content) : content);
    for (const child of children ?? []) {
      if (child.type === 'code_inline') add('inline', child.content);
      const link = child.attrGet('href') ?? child.attrGet('src');
      if (link) page.links.push(String(link));
    }
  }
  return page;
}

const underDocs = readdirSync(join(ROOT, 'docs'), { recursive: true, encoding: 'utf8' });

export const PAGES = ['README.md', ...underDocs.map((name) => `docs/${name}`)]
  .filter((path) => path.endsWith('.md'))
  .map(readPage);

export function codeIn(...languages: string[]): Code[] {
  return PAGES.flatMap(({ code }) => code).filter(({ language }) => languages.includes(language));
}

const SHELL_TOKEN = /#.*|\d?[<>]+ *\S+|(?:'[^']*'|"[^"]*"|[^\s'"|;&<>()])+|[|;&()\n]/g;

/** The arguments of each `runlens` in a piece of shell. */
export function commandsIn(shell: string): string[][] {
  const commands: string[][] = [[]];
  for (const [token] of shell.replaceAll('\\\n', ' ').matchAll(SHELL_TOKEN)) {
    if (/^[|;&()\n]$/.test(token)) commands.push([]);
    else if (!/^(?:#|\d?[<>])/.test(token)) commands.at(-1)!.push(token.replace(/'([^']*)'|"([^"]*)"/g, '$1$2'));
  }
  return commands.flatMap((words) => {
    const first = words.findIndex((word) => !/^(?:npx$|\w+=)/.test(word));
    return words[first] === 'runlens' ? [words.slice(first + 1)] : [];
  });
}
