import { Fragment } from 'react';
import type { ReactNode } from 'react';
import { linkTo, usePlace } from '../place.js';
import { Time } from './facts.js';

/** The page that does for a person what a tool does for an agent. */
const PAGES: Record<string, [name: string, section?: string]> = {
  describe_me: ['Profile', 'profile'],
  find_operations: ['Start', 'start'],
  get_confirmation: ['Tools', 'tools'],
  list_process_runs: ['Runs', 'runs'],
  list_secrets: ['Profile', 'profile'],
  list_sources: ['Overview'],
  list_tokens: ['Profile', 'profile'],
  query_catalog: ['Entities', 'entities'],
};
const INSTANT = String.raw`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z`;
/** A tool is replaced only as the subject of a verb, and a time only after a preposition: neither is then a value to type. */
const REPLACED = new RegExp(
  String.raw`(\b(?:${Object.keys(PAGES).join('|')})(?= (?:gives|lists|says|shows|tells)\b)|(?<=\b(?:at|after) )${INSTANT})`,
);

/** The server's hint, with links to pages in place of tools, and its times in the page's zone. */
export function Hint({ text }: { text: string }): ReactNode {
  const { params } = usePlace();
  return text.split(REPLACED).map((part, i, parts) => {
    if (i % 2 === 0) return part;
    if (!PAGES[part]) return <Time key={i} at={part} />;
    const [name, section] = PAGES[part];
    const href = linkTo(section ? [section] : [], { entity: section === 'start' ? params.get('entity') : null });
    return (
      <Fragment key={i}>
        {/(?:^|\. )$/.test(parts[i - 1]!) ? 'The' : 'the'} <a href={href}>{name} page</a>
      </Fragment>
    );
  });
}
