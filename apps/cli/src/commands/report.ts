import type { FailureReport, IncidentRow } from '#runs/history/get-failure-report';
import { withCalls } from '../connect.js';
import { filterOf, windowText } from '../run-filter.js';
import type { FilterOptions } from '../run-filter.js';
import type { Settings } from '../settings.js';
import { clock, note, paint, plural, print, printJson } from '../terminal.js';

interface Options extends FilterOptions {
  markdown?: boolean;
  json?: boolean;
}

/** How a heading, and text from a run, are written. */
interface Style {
  heading(this: void, text: string): string[];
  data(this: void, text: string): string;
}

const oneLine = (text: string): string => text.replace(/\s+/g, ' ');

const TEXT: Style = { heading: (text) => [paint('bold', text)], data: oneLine };

/** In a code span, a log's text can make no link, image, mention or HTML. */
const MARKDOWN: Style = {
  heading: (text) => [`## ${text}`, ''],
  data(text) {
    const fence = '`'.repeat(Math.max(0, ...(text.match(/`+/g) ?? []).map(({ length }) => length)) + 1);
    const padding = fence.length > 1 ? ' ' : '';
    return `${fence}${padding}${oneLine(text)}${padding}${fence}`;
  },
};

function rateOf({ failed, finished, failureRate }: Pick<FailureReport, 'failed' | 'finished' | 'failureRate'>): string {
  return `${failed} of ${plural(finished, 'finished attempt')} failed${failureRate === null ? '' : ` (${(failureRate * 100).toFixed(1)}%)`}`;
}

function incidentLines(incident: IncidentRow, rank: number, { data }: Style, time: (iso: string) => string): string[] {
  const { count, previousCount, mended, flaky, category, entities, entityCount, teams, processes, element, example } =
    incident;
  const facts = [
    `${plural(count, 'failure')}${previousCount === null ? '' : ` (${previousCount} before)`}`,
    mended ? 'mended' : 'not mended',
    flaky && 'flaky',
    category !== 'unknown' && category,
    `first seen ${time(incident.firstSeenAt)}`,
  ];
  const more = entityCount > entities.length ? ` and ${entityCount - entities.length} more` : '';
  const where = [
    processes.map(data).join(', '),
    element && `at ${data(element)}`,
    entityCount > 0 && `on ${entities.map(data).join(', ')}${more}`,
    teams.length > 0 && `(${teams.map(data).join(', ')})`,
  ];
  const indent = ' '.repeat(String(rank).length + 2);
  return [
    `${rank}. ${data(incident.message ?? 'No reason was reported.')}`,
    `${indent}- ${facts.filter(Boolean).join(', ')}`,
    `${indent}- ${where.filter(Boolean).join(' ')}`,
    `${indent}- ${data(`runlens why ${example.run_uuid.slice(0, 8)} --attempt ${example.attempt}`)}`,
  ];
}

export async function report(settings: Settings, { markdown, json, ...filter }: Options): Promise<void> {
  const answer = await withCalls(settings, (call) =>
    call<FailureReport>('get_failure_report', { body: filterOf(filter) }),
  );
  if (json) return printJson(answer);
  const style = markdown ? MARKDOWN : TEXT;
  const { heading, data } = style;
  const { incidents, total, previous, flakySteps, waiting, window } = answer;
  const time = clock(window.timezone);
  const section = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? ['', ...heading(title), ...lines] : [];
  print(
    ...heading(`Failures${windowText(window)}`),
    `${rateOf(answer)}.${previous ? ` In the window before, ${rateOf(previous)}.` : ''}`,
    ...section(
      incidents.length < total ? `Incidents, ${incidents.length} of ${total}` : 'Incidents',
      incidents.flatMap((incident, i) => incidentLines(incident, (filter.offset ?? 0) + i + 1, style, time)),
    ),
    ...section(
      'Flakiest steps',
      flakySteps.map(
        ({ process, element, count }) => `- ${data(element)} of ${data(process)}: ${plural(count, 'time')}`,
      ),
    ),
    ...section(
      `Waiting on people, ${waiting.total} in all`,
      waiting.runs.map(({ uuid, process, entity, waitingOn: [wait] }) =>
        [
          `- ${data(uuid.slice(0, 8))}`,
          process && data(process),
          entity && `on ${data(entity)}`,
          wait && `awaits ${wait.kind} since ${time(wait.since)}`,
        ]
          .filter(Boolean)
          .join(' '),
      ),
    ),
  );
  note(...answer.hints);
}
