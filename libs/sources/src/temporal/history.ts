import { isObject } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { textAt } from '../fields.js';
import { Unreadable } from '../source-file.js';
import { countOf, enumOf, eventTimeOf, fieldsOf } from './proto-json.js';

/** The events that tell of a run's course, with their numbers in temporal.api.enums.v1.EventType. */
const EVENT_TYPES = {
  WorkflowExecutionStarted: 1,
  WorkflowExecutionCompleted: 2,
  WorkflowExecutionFailed: 3,
  WorkflowExecutionTimedOut: 4,
  WorkflowTaskScheduled: 5,
  WorkflowTaskStarted: 6,
  WorkflowTaskCompleted: 7,
  WorkflowTaskTimedOut: 8,
  WorkflowTaskFailed: 9,
  ActivityTaskScheduled: 10,
  ActivityTaskStarted: 11,
  ActivityTaskCompleted: 12,
  ActivityTaskFailed: 13,
  ActivityTaskTimedOut: 14,
  ActivityTaskCanceled: 16,
  TimerStarted: 17,
  TimerFired: 18,
  TimerCanceled: 19,
  WorkflowExecutionCancelRequested: 20,
  WorkflowExecutionCanceled: 21,
  MarkerRecorded: 25,
  WorkflowExecutionTerminated: 27,
  WorkflowExecutionContinuedAsNew: 28,
  StartChildWorkflowExecutionInitiated: 29,
  StartChildWorkflowExecutionFailed: 30,
  ChildWorkflowExecutionCompleted: 32,
  ChildWorkflowExecutionFailed: 33,
  ChildWorkflowExecutionCanceled: 34,
  ChildWorkflowExecutionTimedOut: 35,
  ChildWorkflowExecutionTerminated: 36,
  SignalExternalWorkflowExecutionInitiated: 37,
  SignalExternalWorkflowExecutionFailed: 38,
  ExternalWorkflowExecutionSignaled: 39,
  NexusOperationScheduled: 48,
  NexusOperationCompleted: 50,
  NexusOperationFailed: 51,
  NexusOperationCanceled: 52,
  NexusOperationTimedOut: 53,
};
const typeNamed = enumOf('EventType', EVENT_TYPES);
const ATTRIBUTES = 'EventAttributes';
const CLOSING = /^WorkflowExecution(?:Completed|Failed|TimedOut|Canceled|Terminated|ContinuedAsNew)$/;
const EXPORT = 'Export the history with: temporal workflow show --workflow-id ID --output json';

export type EventType = keyof typeof EVENT_TYPES;

export interface HistoryEvent {
  id: number;
  type: EventType;
  at: string;
  attributes: JsonObject;
  /** The server's number for the write, which tells runs apart where nothing else does. */
  taskId?: number;
}

export interface History {
  /** In the order of their ids, and never empty. */
  events: HistoryEvent[];
  start?: HistoryEvent;
  close?: HistoryEvent;
}

/** Events as they were written, and whether the server had more. */
interface Pages {
  events: unknown[];
  more: boolean;
}

const attributesKeyOf = (event: JsonObject): string | undefined =>
  Object.keys(event).find((key) => key.endsWith(ATTRIBUTES) && isObject(event[key]));

function isEvent(value: unknown): boolean {
  const event = fieldsOf(value);
  if (attributesKeyOf(event)) return true;
  return 'eventId' in event && 'eventTime' in event && typeNamed(event.eventType) !== undefined;
}

function eventOf(value: unknown, index: number): (Omit<HistoryEvent, 'at'> & { at?: string })[] {
  const event = fieldsOf(value);
  const key = attributesKeyOf(event);
  const name = key?.slice(0, -ATTRIBUTES.length) ?? textAt(event.eventType);
  if (name === undefined) throw new Unreadable(`Entry ${index + 1} of its history has no eventType.`);
  if (/^decisionTask/i.test(name))
    throw new Unreadable('It is a history of Cadence, or of Temporal before 1.0, which are not read.');
  const type = typeNamed(name);
  if (!type) return [];
  const id = countOf(event.eventId);
  if (!id) throw new Unreadable(`Entry ${index + 1} of its history has no eventId that is a whole number above 0.`);
  return [{ id, type, at: eventTimeOf(event), attributes: fieldsOf(key && event[key]), taskId: countOf(event.taskId) }];
}

function historyOf(pages: Pages): History {
  const read = pages.events.flatMap(eventOf);
  const starts = read.filter(({ type }) => type === 'WorkflowExecutionStarted');
  if (new Set(starts.map(({ at, attributes }) => `${at} ${textAt(attributes.originalExecutionRunId)}`)).size > 1)
    throw new Unreadable('It mixes the events of several runs. Give each history a file, or its own {"events": […]}.');
  const ordered = [...new Map(read.map((event) => [`${event.id} ${event.type}`, event])).values()].toSorted(
    (a, b) => a.id - b.id,
  );
  let latest = ordered.find(({ at }) => at)?.at;
  if (ordered.length === 0) throw new Unreadable(`Its Temporal events tell of no run or step. ${EXPORT}`);
  if (!latest) throw new Unreadable(`None of its Temporal events has an eventTime. ${EXPORT}`);
  const events = ordered.map((event) => ({ ...event, at: (latest = event.at ?? latest!) }));
  const start = events.find(({ type }) => type === 'WorkflowExecutionStarted');
  const close = events.findLast(({ type }) => CLOSING.test(type));
  // Taken as it is, a run that ended long ago would count as running.
  if (pages.more && start && !close)
    throw new Unreadable(`It holds only the first pages of a history: nextPageToken is set. ${EXPORT}`);
  return { events, start, close };
}

function refuseOthers(document: JsonObject): void {
  const { execution, executions, history, rawHistory, workflowExecutionInfo } = document;
  const listed = Array.isArray(executions) ? fieldsOf(executions[0]).execution : execution;
  if (workflowExecutionInfo || ('workflowId' in fieldsOf(listed) && 'runId' in fieldsOf(listed)))
    throw new Unreadable(`It describes or lists Temporal workflows, and holds no history. ${EXPORT}`);
  if (history === undefined && Array.isArray(rawHistory))
    throw new Unreadable(`It holds a Temporal history only in binary form, as rawHistory. ${EXPORT}`);
}

/** The histories among a file's documents. Events that stand alone make one, as do pages that follow each other. */
export function historiesIn(values: unknown[]): History[] {
  const loose: Pages = { events: [], more: false };
  const all: Pages[] = [];
  for (const value of values) {
    if (isEvent(value)) {
      loose.events.push(value);
      continue;
    }
    const document = fieldsOf(value);
    const holder = document.history ?? document;
    const events = Array.isArray(holder) ? holder : fieldsOf(holder).events;
    if (!Array.isArray(events) || !events.some(isEvent)) {
      refuseOthers(document);
      continue;
    }
    if (!all.at(-1)?.more) all.push({ events: [], more: false });
    const pages = all.at(-1)!;
    for (const event of events) pages.events.push(event);
    pages.more = textAt(document.nextPageToken) !== undefined;
  }
  return (loose.events.length > 0 ? [...all, loose] : all).map(historyOf);
}
