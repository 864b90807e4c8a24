import { Module } from '@nestjs/common';
import type { DynamicModule } from '@nestjs/common';
import { APP_FILTER } from '@nestjs/core';
import { Instance } from '#instance/instance';
import { getMetrics } from '#monitoring/metrics/get-metrics';
import { receiveCloudEvents } from '#sources/cdevents/receive-cloudevents';
import { CloudEventsController } from './cloudevents.controller.js';
import { Gate } from './gate.js';
import { RefusalFilter } from './http-errors.js';
import { McpController } from './mcp.controller.js';
import { OtlpController } from './otlp.controller.js';
import { restController } from './rest.controller.js';
import { ServiceController } from './service.controller.js';
import { SessionController } from './session.controller.js';
import { WebhookController } from './webhook.controller.js';

@Module({
  controllers: [
    ServiceController,
    McpController,
    OtlpController,
    CloudEventsController,
    WebhookController,
    SessionController,
  ],
  providers: [{ provide: APP_FILTER, useClass: RefusalFilter }],
})
export class ServerModule {
  static over(instance: Instance, gate: Gate): DynamicModule {
    return {
      module: ServerModule,
      controllers: [
        ...instance.registry.operations.flatMap(({ name, route }) =>
          route && name !== receiveCloudEvents.name ? [restController(name, route)] : [],
        ),
        // Also where Prometheus looks by default.
        restController(getMetrics.name, getMetrics.route!, ''),
      ],
      providers: [
        { provide: Instance, useValue: instance },
        { provide: Gate, useValue: gate },
      ],
    };
  }
}
