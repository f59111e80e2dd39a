// Keeps other sites' pages away from the routes. DSH checks only its own.

import type { IncomingMessage } from 'node:http';

import type { WebHost } from '../dsh/web.ts';

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** The status that `request` is refused with, if it is. */
export function refusal(request: IncomingMessage, web: WebHost): number | undefined {
  const { host = '', origin, 'sec-fetch-site': site = 'none', 'content-type': type = '' } = request.headers;
  const target = URL.parse(`http://${host}`);
  // A name that is not DSH's can still lead here, if its owner points it at this machine.
  const isOurs = (trusted: string): boolean => [target?.host, target?.hostname].includes(trusted.toLowerCase());
  if (!target || !(LOOPBACK.test(target.hostname) || web.trustedHosts.some(isOurs))) return 403;
  if (origin !== undefined && URL.parse(origin)?.host !== target.host) return 403;
  // Another port of this machine is the same site, and its images and links come without an origin.
  if (site !== 'same-origin' && site !== 'none') return 403;
  if (request.method === 'POST' && !/^application\/json\s*(;|$)/i.test(type)) return 415;
  return web.rejection(request);
}
