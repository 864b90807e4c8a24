import { Controller, Delete, Inject, Post, Req, Res } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { isObject } from '#operations/json';
import { Gate, SESSION_ROUTE } from './gate.js';
import { send } from './http-errors.js';
import { parseBody } from './rest.controller.js';

@Controller(SESSION_ROUTE)
export class SessionController {
  constructor(@Inject(Gate) private readonly gate: Gate) {}

  @Post()
  open(@Req() request: FastifyRequest, @Res() reply: FastifyReply): void {
    const body = parseBody(request.body);
    const { cookie, csrf } = this.gate.sessions.open(isObject(body) ? body : {});
    send(reply.header('set-cookie', cookie), { status: 200, body: { response: { csrf }, error: null } });
  }

  @Delete()
  close(@Res() reply: FastifyReply): void {
    send(reply.header('set-cookie', this.gate.sessions.closingCookie), {
      status: 200,
      body: { response: {}, error: null },
    });
  }
}
