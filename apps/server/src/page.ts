import { dirname, join } from 'node:path';
import { createRequire } from 'node:module';
import fastifyStatic from '@fastify/static';
import type { FastifyInstance } from 'fastify';

const FOLDER = join(dirname(createRequire(import.meta.url).resolve('#package')), 'dist/page');

/** On every answer, so that an API's text cannot become a page either. */
export const SAFETY_HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
  // A session sends no Authorization header, which is what keeps a shared cache from storing an answer.
  'cache-control': 'no-store',
};

/** Assets have their content's hash in their names, so only the page itself is asked for again. */
export async function servePage(fastify: FastifyInstance): Promise<void> {
  await fastify.register(fastifyStatic, {
    root: join(FOLDER, 'assets'),
    prefix: '/assets/',
    preCompressed: true,
    immutable: true,
    maxAge: '1y',
    index: false,
  });
  fastify.get('/', (_request, reply) => reply.sendFile('index.html', FOLDER, { immutable: false, maxAge: 0 }));
}
