export type Entry = [type: string, attributes?: object];

const FIRST_SECOND = Date.parse('2026-05-24T10:00:00Z') / 1000;
const TYPE_NUMBERS: Record<string, number> = { WorkflowTaskScheduled: 5, WorkflowTaskStarted: 6 };

const snake = (name: string) => name.replace(/(?<=.)[A-Z]/g, '_$&').toLowerCase();

export const payload = (value: unknown) => ({
  metadata: { encoding: btoa('json/plain') },
  data: btoa(JSON.stringify(value)),
});

export const payloads = (value: unknown) => ({ payloads: [payload(value)] });

export const thrown = (message: string, cause?: object, type?: string) => ({
  message,
  stackTrace: 'shop.Pay.charge(Pay.java:12)',
  cause,
  applicationFailureInfo: { type },
});

export const fromActivity = (scheduledEventId: number, cause: object, name = 'Charge') => ({
  message: 'activity error',
  cause,
  activityFailureInfo: { scheduledEventId, activityType: { name } },
});

export const scheduled = (name: string): Entry => ['ActivityTaskScheduled', { activityType: { name } }];

/** A history with one event a second. The start and a first workflow task take the ids 1 to 4. */
export function history(runId: string | undefined, entries: Entry[], start: object = {}): any[] {
  const ids = { originalExecutionRunId: runId, firstExecutionRunId: runId, workflowId: 'order-7' };
  const all: Entry[] = [
    ['WorkflowExecutionStarted', { workflowType: { name: 'checkout' }, attempt: 1, ...ids, ...start }],
    ['WorkflowTaskScheduled'],
    ['WorkflowTaskStarted'],
    ['WorkflowTaskCompleted'],
    ...entries,
  ];
  return all.map(([type, attributes = {}], i) => ({
    eventId: String(i + 1),
    eventTime: new Date((FIRST_SECOND + i) * 1000 + 250).toISOString(),
    eventType: type,
    [`${type[0]!.toLowerCase()}${type.slice(1)}EventAttributes`]: attributes,
  }));
}

function inSnakeCase(value: any): any {
  if (Array.isArray(value)) return value.map(inSnakeCase);
  if (typeof value !== 'object') return value;
  return Object.fromEntries(Object.entries(value).map(([key, own]) => [snake(key), inSnakeCase(own)]));
}

const withTimestamp = (event: any) => ({
  ...event,
  eventTime: { seconds: String(Math.floor(Date.parse(event.eventTime) / 1000)), nanos: 250_000_000 },
});

/** Each keeps an event's meaning. */
export const SPELLINGS: ((event: any) => object)[] = [
  (event) => event,
  (event) => ({ ...event, eventType: `EVENT_TYPE_${snake(event.eventType).toUpperCase()}` }),
  (event) => ({
    ...event,
    eventType: undefined,
    eventId: Number(event.eventId),
    timerFiredEventAttributes: event.timerFiredEventAttributes ?? null,
  }),
  (event) => inSnakeCase(withTimestamp(event)),
  (event) => ({ ...withTimestamp(event), eventId: { low: Number(event.eventId), high: 0, unsigned: false } }),
  (event) => {
    const { eventId, eventTime, eventType } = event;
    return TYPE_NUMBERS[eventType] ? { eventId, eventTime, eventType: TYPE_NUMBERS[eventType] } : event;
  },
];
