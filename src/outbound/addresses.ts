/** The address guard. It judges the address that is dialled, so neither DNS nor a redirect gets around it. */
import { lookup } from "node:dns";
import { isIP, type LookupFunction } from "node:net";
import ipaddr from "ipaddr.js";
import { buildConnector } from "undici";
import { FinalError } from "./failures.ts";

class PrivateAddressError extends FinalError {
  constructor(host: string, address: string) {
    const subject = host === address ? address : `${host} (${address})`;
    super(`${subject} is a private, loopback or link-local address; set allow_private: true to call it`);
  }
}

const IPV4_COMPATIBLE = ipaddr.parseCIDR("::/96");
/** How an IPv6-only network reaches IPv4 hosts: the last four bytes are the host. */
const NAT64 = ipaddr.parseCIDR("64:ff9b::/96");

export function isPublicAddress(text: string): boolean {
  const address = ipaddr.process(text);
  if (address.kind() === "ipv4") return address.range() === "unicast";
  if (address.match(NAT64)) return isPublicAddress(address.toByteArray().slice(12).join("."));
  return address.range() === "unicast" && !address.match(IPV4_COMPATIBLE);
}

const lookUpPublic: LookupFunction = (host, options, found) =>
  lookup(host, { ...options, all: true }, (error, addresses) => {
    if (error) return found(error, []);
    const refused = addresses.find(({ address }) => !isPublicAddress(address));
    if (refused) found(new PrivateAddressError(host, refused.address), []);
    else if (options.all) found(null, addresses);
    else found(null, addresses[0]?.address ?? "", addresses[0]?.family);
  });

export function publicConnector(): buildConnector.connector {
  const connect = buildConnector({ lookup: lookUpPublic });
  return (options, connected) => {
    // An IP literal is never looked up.
    const { hostname } = options;
    if (isIP(hostname) && !isPublicAddress(hostname)) connected(new PrivateAddressError(hostname, hostname), null);
    else connect(options, connected);
  };
}
