import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import type { AddressInfo, Socket } from 'node:net';

/** Stands between clients and the server of a URL, as a network that can fail. */
export async function startRelay(url: string) {
  const target = new URL(url);
  const sockets = new Set<Socket>();
  const server = createServer((client) => {
    const upstream = connect(Number(target.port), target.hostname);
    for (const [from, to, direction] of [
      [client, upstream, 'up'],
      [upstream, client, 'down'],
    ] as const) {
      sockets.add(from.setNoDelay());
      from.on('error', () => undefined).on('close', () => sockets.delete(from) && to.end());
      from.on('data', (bytes: Buffer) => {
        const fate = relay.fate(bytes, direction);
        if (fate === 'pass') to.write(bytes);
        if (fate === 'cut') client.destroy();
      });
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const relay = {
    url: url.replace(`:${target.port}`, `:${(server.address() as AddressInfo).port}`),
    fate: (_bytes: Buffer, _direction: 'up' | 'down'): 'pass' | 'drop' | 'cut' => 'pass',
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
  return relay;
}
