// Sends CDEvents as the CloudEvents SDK encodes them, and prints each answer's status.
import { CloudEvent, HTTP } from 'cloudevents';

const [url, mode, given] = process.argv.slice(2);
const events = JSON.parse(given).map((event) => {
  const { id, source, type, timestamp: time } = event.context;
  const data = mode === 'base64' ? new Uint8Array(Buffer.from(JSON.stringify(event))) : event;
  return new CloudEvent({ id, source, type, time, subject: event.subject.id, data });
});
// The SDK reads batches, and leaves it to its user to put events in an array.
const messages =
  mode === 'batch'
    ? [{ headers: { 'content-type': 'application/cloudevents-batch+json' }, body: JSON.stringify(events) }]
    : events.map((event) => (mode === 'binary' ? HTTP.binary(event) : HTTP.structured(event)));

for (const { headers, body } of messages) {
  const authorization = `Bearer ${process.env.RUNLENS_TOKEN}`;
  console.log((await fetch(url, { method: 'POST', headers: { ...headers, authorization }, body })).status);
}
