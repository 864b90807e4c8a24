import { describe, expect, it } from '@jest/globals';
import { fingerprintOf } from './fingerprint.js';

/** The two messages that `‹one|other›` stands for. These pairs are model-written and model-labelled. */
const pairOf = (both: string) => ['$1', '$2'].map((side) => both.replace(/‹(.*?)\|(.*?)›/g, side));

const SAME = {
  ids: [
    'job ‹0b8e6d52-c1f7-4a39-a6d4-7e15c9b2f083|9f1c2a77-03de-4b1c-8a55-aaaaaaaaaaaa› was rejected',
    'AccessDenied: Access Denied status code: 403, request id: ‹7XKQ9WZP2M4HJ8RT|QWERTYZXCVBNMKLP›',
    'InternalError (HostId: ‹Uuag1LuByRx9e6j5Onimru9pO4ZVKnJ2Qz7/C1NPcfTWAtRPfTaOFg==|eftixk+aD6Ap/TnqcoFeFidJG/Zmkjiq=›)',
    '{"error":"card_declined","requestId":"‹Kxq7Pw|Zt4mQa›"}',
    'upstream said no, trace_id=‹k7Qp|9zzT›',
    'No such customer: ‹cus_NffrFeUfNV2Hib|cus_9s6XKzkNRiz8i3›',
    'lock held by ‹01ARZ3NDEKTSV4RRFFQ69G5FAV|01BX5ZZKBKACTAV9WEVGEMMVRZ›',
    'waiting for EC2 Instance (‹i-0a1b2c3d4e5f67890|i-09f8e7d6c5b4a3210›) to stop',
    'fatal: reference is not a tree: ‹3f2a9c1|b7e4d02›',
    'No such container: ‹4c01db0b339c|d7886598dbe2›',
    'Expected com.acme.Order@‹1b6d3586|4554617c› to be saved',
    'panic: nil pointer dereference [addr=‹0x18|0x20› pc=‹0xc000123456|0x4a5b6c›] in goroutine ‹17|204›',
    'ERROR: deadlock detected: Process ‹812|20411› waits for ShareLock on transaction ‹733|90112›',
    'GET https://api.example.com/orders/‹17|90412›/items answered 404',
    'order_‹10041|99812› cannot be shipped',
    'Key (id)=(‹7|4012›) already exists.',
  ],
  times: [
    '‹2026-05-24T10:00:00.123Z|2026-06-01T23:59:59+02:00› token expired',
    'Error: ‹2026/05/24 10:00:00|2027/01/03 08:15:01› cannot start',
    'certificate expired on ‹Mon Jan  2 15:04:05 UTC 2026|Sat Nov 14 01:00:09 UTC 2027›',
    'Retry-After: ‹Wed, 21 Oct 2026 07:28:00|Fri, 1 May 2027 17:00:41› GMT',
    '‹E0524 10:00:00.123456    812|E1103 23:11:09.000001       7› reflector.go:138] failed to list pods',
    'snapshot ‹20260524T100000Z|20270103T081501Z› is incomplete',
  ],
  hosts: [
    'dial tcp ‹10.0.3.17:5432|172.16.0.4:6432›: connect: connection refused',
    'connect ECONNREFUSED ‹::1:41233|127.0.0.1:38001›',
    'dial tcp ‹[::1]:8080|[2001:db8::7]:443›: i/o timeout',
    'Failed to connect to ‹localhost port 41233 after 0|localhost port 808 after 12› ms',
    'could not reach ‹db-1.eu.example.com|db-7.us.example.net›',
    'getaddrinfo ENOTFOUND ‹cache|redis-primary›',
    'Could not resolve host: ‹mirror.example.de|gitserver›',
    'dial tcp: lookup ‹postgres|db.example.fr› on 127.0.0.11:53: no such host',
    "HTTPSConnectionPool(host='‹a.example.io|pypi›', port=443): Read timed out.",
    'disk pressure on ‹ip-10-0-1-5.ec2.internal|ip-10-2-33-140.ec2.internal›',
    'lost connection to ‹web01|web12›',
    'build broke on ‹runner-7|ci-worker-12›',
  ],
  pods: [
    'Back-off restarting failed container in ‹api-7d9f8c6b5d-x2k4p|api-5c6b7f9d8-qwzrt›',
    'pods "‹migrate-x7k2p|migrate-bcdfg›" not found',
    'pod/‹db-0|db-2› is not ready',
    'logs of ‹backup-28471920-x7k2p|backup-28473360-9mzq4› are gone',
  ],
  paths: [
    "ENOENT: no such file or directory, open '/tmp/‹build-Xk3Pq|build-aaZZb›/out.json'",
    'cannot write /var/folders/‹zz/abc/T/one|k1/xyz/T/two›',
    '/home/runner/work/_temp/‹a1.sh: line 3|zz.sh: line 14›: jq: command not found',
    String.raw`cannot open C:\Users\‹ann|RUNNER~1›\AppData\Local\Temp\‹tmpAB.tmp|tmpZQ.tmp›`,
    '‹/home/runner/work/app/app|/builds/acme/app›/src/main.c:‹12:5|40:11›: error: unknown type name',
    String.raw`‹D:\a\app\app|C:\agent\_work\12\s›\src\Cart.cs(‹12,5|40,11›): error CS0246: no type Money`,
  ],
  amounts: [
    '--- FAIL: TestCheckout (‹0.03s|12.40s›)',
    'context deadline exceeded after ‹1m30.5s|45s›',
    'Error: ‹30 seconds|2 minutes› passed with no answer',
    'Timeout of ‹2000ms|5000ms› exceeded',
    'gave up after ‹3|10› attempts (retry ‹2/5|5/5›)',
    'Tried to allocate ‹20.00 MiB|1.50 GiB›',
    'Coverage ‹78.4%|79%› is below the threshold',
  ],
};

const DIFFERENT = {
  'status codes': [
    'HTTP ‹502|503› from upstream',
    'The requested URL returned error: ‹403|404›',
    'request failed, status=‹401|500›',
    '{"statusCode":‹429|500›}',
    'An error occurred (‹403|404›) when calling the HeadObject operation',
    'unexpected response: HTTP/1.1 ‹400|409›',
    'Request failed with status code ‹401|403›',
    'helm: exit status ‹1|2›',
  ],
  'error codes': [
    'request refused: ‹invalid_credentials|quota_exceeded›',
    'ORA-‹00942|01017›: statement failed',
    'ERROR ‹1045 (28000)|1049 (42000)› at line 1',
    'query failed (SQLSTATE ‹23505|23503›)',
    'SQLSTATE[‹42P01|42P07›]: statement failed',
    'Msg ‹2627|1205›, Level 14, State 1',
    'error ‹TS2345|TS2322›: bad type',
    'error ‹CA2000|CA1822›: rule broken',
    'error[‹E0308|E0425›]',
    'install failed with ‹0x80070005|0x80070002›',
    'found ‹CVE-2024-3094|CVE-2021-44228› in the image',
    '[Errno ‹13|28›] cannot write',
    'curl: (‹6|28›) transfer failed',
    'connect ‹ECONNREFUSED|ETIMEDOUT› 10.0.0.1:443',
  ],
  tests: [
    'FAILED tests/test_cart.py::‹test_total|test_empty›',
    'FAILED tests/test_api.py::test_returns_‹404|500›',
    'FAILED tests/test_api.py::test_case_‹1|2›',
    '--- FAIL: ‹TestS3V4Sign|TestEC2V2Start› (0.01s)',
    'expected ‹200 but got 500|200 but got 404›',
  ],
  modules: [
    "ModuleNotFoundError: No module named '‹yaml|boto3›'",
    "Cannot find module '‹socket.io|engine.io›'",
    'error: package ‹okhttp.internal|com.acme.net› does not exist',
    'no required module provides package github.com/acme/‹cart|ledger›',
    'app depends on ‹libssl3|python3›, which is not installable',
    'cannot convert the value to ‹int32|float64›',
    "Cannot find module '/app/src/‹cart|ledger›/index.js'",
  ],
  'tables, keys and routes': [
    'ERROR: relation "‹users|orders›" does not exist',
    'ERROR: relation "‹users_v1|users_v2›" does not exist',
    'column "‹address_1|address_2›" does not exist',
    'duplicate key value violates unique constraint "‹users_email_key|users_pkey›"',
    "KeyError: '‹region|user_id›'",
    'Error: creating ‹aws_s3_bucket.logs|aws_iam_role.ci›: already exists',
    'POST /api/‹users|orders›/search/all answered 500',
    'invalid id: ‹empty|duplicate›',
  ],
};

describe('a fingerprint', () => {
  describe.each(Object.entries(SAME))('is the same across %s', (_, pairs) => {
    it.each(pairs)('%s', (both) => {
      const [one, other] = pairOf(both);
      expect(fingerprintOf(one!)).toBe(fingerprintOf(other!));
    });
  });

  describe.each(Object.entries(DIFFERENT))('differs between %s', (_, pairs) => {
    it.each(pairs)('%s', (both) => {
      const [one, other] = pairOf(both);
      expect(fingerprintOf(one!)).not.toBe(fingerprintOf(other!));
    });
  });

  it('takes little time on any long, repetitive message', () => {
    const began = performance.now();
    for (const unit of ['a', '1', 'a1', '1h', '/a', '\\a', 'a.', 'a-', ' ', 'id ', ':', 'on ', 'error', '1.'])
      fingerprintOf(unit.repeat(500_000));
    expect(performance.now() - began).toBeLessThan(2000);
  });
});
