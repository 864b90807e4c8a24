import { expect, it } from '@jest/globals';
import { connectGrpc, statusOf, timestamp } from '../support/grpc.js';
import { Cli } from '../support/runlens.js';

it('serves gRPC on a free port, says so of a taken one, and stops promptly with streams open', async () => {
  const server = await new Cli().serve([], { env: { RUNLENS_GRPC_PORT: '0' } });
  const [, address, port] = await server.printed(/^listening on \S+\ngRPC on (127\.0\.0\.1:(\d+))\n/);
  const client = connectGrpc(address!, server.token);
  const [watch, report, health] = [client.watch(), client.report(), client.watchHealth()];
  await Promise.all([watch.next(), health.next()]);
  const { runs } = await report.send([
    { run: 'a', at: timestamp('2026-05-24T10:00:00Z'), runStarted: { process: 'build' } },
  ]);
  expect((await watch.next()).items).toMatchObject([{ uuid: runs.a, status: 'RUN_STATUS_RUNNING' }]);

  const second = await new Cli().run(['serve', '--port', '0', '--grpc-port', port!]);
  expect([second.code, second.stdout]).toEqual([1, '']);
  expect(second.stderr).toContain(`Port ${port} on 127.0.0.1 is in use. Choose another with --grpc-port.`);

  const endings = Promise.all([statusOf(watch.next()), statusOf(report.next())]);
  const before = Date.now();
  expect((await server.stop()).code).toBe(0);
  expect(Date.now() - before).toBeLessThan(5000);
  expect(await endings).toMatchObject([{ code: 'STOPPING' }, { code: 'STOPPING' }]);
  client.close();
});

it('takes only a port as --grpc-port', async () => {
  const { code, stderr } = await new Cli().run(['serve', '--grpc-port', 'yes']);
  expect([code, stderr]).toEqual([2, expect.stringContaining('--grpc-port (RUNLENS_GRPC_PORT) must be a number')]);
});
