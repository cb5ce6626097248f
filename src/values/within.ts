/** Keeps a URL under a connector's base. */

/** Servers differ in how often they decode a path and in what ends a segment, so every reading counts. */
export const climbs = (path: string): boolean =>
  path
    .replace(/%(?:25){0,4}(2e|2f|5c|3b)/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)))
    .split(/[/\\]/)
    .some((segment) => /^\.\.(?:;|$)/.test(segment));

export const folderOf = ({ pathname }: URL): string => pathname.replace(/\/?$/, "/");

export const isWithin = (url: URL, base: URL): boolean =>
  url.origin === base.origin && `${url.pathname}/`.startsWith(folderOf(base)) && !climbs(url.pathname);

/** It has a scheme or a host of its own. A colon later in a path, as in `jobs:cancel`, makes neither. */
export const isAbsolute = (reference: string): boolean => /^(?:[a-z][a-z\d+.-]*:)?[/\\]{2}/i.test(reference);
