import { Controller, Inject, Post, Req, Res } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { Instance } from '#instance/instance';
import { receiveWebhook } from '#sources/sync/webhook';
import { WEBHOOK_ROUTE } from './gate.js';
import { send } from './http-errors.js';

/** A webhook proves itself with its source's secret, and has no token. */
@Controller()
export class WebhookController {
  constructor(@Inject(Instance) private readonly instance: Instance) {}

  @Post(WEBHOOK_ROUTE)
  async receive(
    @Req() { params, headers, body = '' }: FastifyRequest<{ Params: { source: string }; Body: string | undefined }>,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    const response = await receiveWebhook({ source: params.source, headers, body }, this.instance.services);
    send(reply, { status: 200, body: { response, error: null } });
  }
}
