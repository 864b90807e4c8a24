import { hash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { IncomingHttpHeaders, RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';

export const FORGE_TOKEN = 'forge-token-for-tests';

export interface Reply {
  status: number;
  headers?: Record<string, string>;
  body?: unknown;
}

async function listen(listener: RequestListener) {
  const server = createServer(listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => {
    server.closeAllConnections();
    server.close();
  };
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, close };
}

/**
 * Stands in for the API of GitHub or GitLab. A list is paged by Link headers, with an ETag; one that GitHub wraps is
 * given as `{field: list}` with `total_count`. Text is a log, which is redirected to another origin.
 */
export async function startForge(routes: Record<string, any>, pageSize = 2) {
  const storage = await listen(({ url = '', headers }, response) => {
    forge.storageHeaders.push(headers);
    response.end(routes[url]);
  });

  function answer(url: URL, headers: IncomingHttpHeaders): Reply {
    if (headers.authorization !== `Bearer ${FORGE_TOKEN}`) return { status: 401, body: { message: 'Bad credentials' } };
    const value = routes[url.pathname];
    if (value === undefined) return { status: 404, body: { message: 'Not Found' } };
    if (typeof value === 'number') return { status: value, body: { message: 'As the test asked' } };
    if (typeof value === 'string') return { status: 302, headers: { location: storage.url + url.pathname } };
    const field = ['workflow_runs', 'jobs'].find((name) => Array.isArray(value[name]));
    if (!field && !Array.isArray(value)) return { status: 200, body: value };
    const after = url.searchParams.get('updated_after') ?? '';
    const all = (field ? value[field] : value).filter((item: any) => (item.updated_at ?? after) >= after);
    const page = Number(url.searchParams.get('page') ?? 1);
    const items = all.slice((page - 1) * pageSize, page * pageSize);
    const body = field ? { total_count: all.length, [field]: items } : items;
    const etag = `"${hash('sha1', JSON.stringify(body))}"`;
    if (headers['if-none-match'] === etag) return { status: 304 };
    url.searchParams.set('page', String(page + 1));
    const link = page * pageSize < all.length ? { link: `<${url.href}>; rel="next"` } : undefined;
    return { status: 200, headers: { etag, ...link }, body };
  }

  const api = await listen((request, response) => {
    const url = new URL(request.url!, api.url);
    const path = url.pathname;
    const trouble = forge.trouble(path);
    const { status, headers, body } = trouble === 'reset' ? { status: 0 } : (trouble ?? answer(url, request.headers));
    forge.requests.push({ path, status, at: Date.now() });
    if (status === 0) request.socket.destroy();
    else response.writeHead(status, headers).end(JSON.stringify(body));
  });

  const forge = {
    url: api.url,
    routes,
    requests: [] as { path: string; status: number; at: number }[],
    storageHeaders: [] as IncomingHttpHeaders[],
    trouble: (_path: string): Reply | 'reset' | undefined => undefined,
    /** The next requests for such a path get these answers. */
    fail(pattern: RegExp, ...replies: (Reply | 'reset')[]) {
      forge.trouble = (path) => (pattern.test(path) ? replies.shift() : undefined);
    },
    asked: (pattern: RegExp) => forge.requests.filter(({ path }) => pattern.test(path)),
    close() {
      api.close();
      storage.close();
    },
  };
  return forge;
}

export type Forge = Awaited<ReturnType<typeof startForge>>;
