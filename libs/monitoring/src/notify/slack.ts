import { shorten } from '#evidence/clean';
import type { JsonObject } from '#operations/json';
import type { Message } from './message.js';

/** Escaping makes a text up to five times as long, and Slack refuses one of over 3,000 characters. */
const TEXT_LENGTH = 600;

const escape = (text: string): string => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

/** Slack looks for no mention, link or markup in plain_text. */
function plain(text: string): JsonObject {
  return { type: 'section', text: { type: 'plain_text', text: escape(shorten(text, TEXT_LENGTH)), emoji: false } };
}

function detailOf({ type, data }: Message): string {
  if (type === 'incident.opened')
    return `${data.incident.element ?? data.run.status}: ${data.incident.message ?? 'no reason was reported'}`;
  const { element, question, until } = data.approval;
  return `${element}${until ? `, until ${until}` : ''}${question ? `: ${question}` : ''}`;
}

/** The body for a Slack incoming webhook. Its only link is the one to the run. */
export function slackBodyOf(message: Message): JsonObject {
  const { url, run } = message.data;
  const what =
    message.type === 'incident.opened'
      ? 'New incident'
      : `Waiting for ${message.data.approval.kind === 'decision' ? 'a decision' : 'approval'}`;
  const place = [run.process && ` in ${run.process}`, run.entity && ` on ${run.entity}`, run.team && ` (${run.team})`]
    .filter(Boolean)
    .join('');
  const link = `<${escape(url)}|Open the run>`;
  return {
    // This text, which a phone's alert shows, is always parsed. So it has no log text, and names lose their punctuation.
    text: `${what}${place.replace(/[^\p{L}\p{N} ()-]/gu, '-')}. ${link}`,
    blocks: [
      plain(what + place),
      plain(detailOf(message)),
      { type: 'section', text: { type: 'mrkdwn', text: link, verbatim: true } },
    ],
    unfurl_links: false,
    unfurl_media: false,
  };
}
