import { Controller, Get, Inject } from '@nestjs/common';
import { definitionsSchema } from '#catalog/definitions-schema';
import { Instance } from '#instance/instance';
import { UNHEALTHY } from '#instance/storage-refusal';
import type { JsonObject } from '#operations/json';
import { API_PREFIX, openApiDocument } from '#operations/openapi';

/** What the server says of itself, to anyone. */
@Controller()
export class ServiceController {
  constructor(@Inject(Instance) private readonly instance: Instance) {}

  /** A node that has lost its log takes no calls, but a restart would not help it. */
  @Get('readyz')
  async readiness(): Promise<JsonObject> {
    await this.instance.level();
    return this.health();
  }

  @Get('healthz')
  health(): JsonObject {
    if (this.instance.healthy) return { status: 'ok' };
    throw UNHEALTHY;
  }

  @Get(`${API_PREFIX}/definitions.schema.json`)
  definitionsSchema(): JsonObject {
    return definitionsSchema();
  }

  @Get(`${API_PREFIX}/openapi.json`)
  openApi(): JsonObject {
    return openApiDocument(this.instance.registry.operations);
  }
}
