/** Addresses are only classified here. The one server that is ever dialled is this file's own. */
import { afterAll, expect, test } from "vitest";
import { isPublicAddress } from "../../src/outbound/addresses.ts";
import { Remote } from "../support/remote.ts";
import { send } from "./calling.ts";

const remote = await Remote.start();
const { port } = new URL(remote.url);
afterAll(() => remote.close());

test.each([
  ["loopback", "127.0.0.1 127.255.255.254 ::1"],
  ["unspecified", "0.0.0.0 0.1.2.3 ::"],
  ["private", "10.0.0.1 172.16.0.0 172.31.255.255 192.168.1.1 fc00::1 fdff::1 fec0::1"],
  ["link-local", "169.254.0.1 169.254.255.255 fe80::1 fe80::1%eth0"],
  ["carrier-grade NAT", "100.64.0.0 100.127.255.255"],
  ["multicast or broadcast", "224.0.0.1 255.255.255.255 ff02::1"],
  ["reserved", "192.0.0.1 192.0.2.1 198.18.0.1 240.0.0.1 2001:db8::1 100::1"],
  ["private IPv4 inside IPv6", "::ffff:127.0.0.1 ::ffff:a00:1 ::7f00:1 ::10.0.0.1 ::ffff:0:a00:1"],
  ["private IPv4 behind a translator or tunnel", "64:ff9b::a00:1 64:ff9b:1::a00:1 2002:a00:1:: 2001::a00:1"],
])("a %s address is not public", (_, addresses) => expect(addresses.split(" ").filter(isPublicAddress)).toEqual([]));

test.each([
  ["IPv4 beside each private range", "9.255.255.255 11.0.0.0 172.15.255.255 172.32.0.0 100.128.0.0 169.253.255.255"],
  ["IPv6", "2600::1 2a00:1::1 ::ffff:11.0.0.1"],
  // On an IPv6-only network, DNS64 gives such an address for every IPv4 host.
  ["public IPv4 behind NAT64", "64:ff9b::b00:1"],
])("%s is public", (_, addresses) => expect(addresses.split(" ").filter((one) => !isPublicAddress(one))).toEqual([]));

test.each(["127.0.0.1", "localhost", "127.1", "2130706433", "0x7f.0.0.1", "[::ffff:127.0.0.1]"])(
  "loopback written as %s is refused for good, before anything is sent",
  async (host) => {
    const result = await send(`http://${host}:${port}/guarded`, { allowPrivate: false });
    expect(result).toMatchObject({ type: "error", final: true, error: expect.stringContaining("allow_private") });
    expect(remote.callsTo("/guarded")).toEqual([]);
  },
);

test("the guard holds for https too", async () => {
  const result = await send(`https://localhost:${port}/`, { allowPrivate: false });
  expect(result).toMatchObject({ final: true, error: expect.stringContaining("allow_private") });
});

test("a guarded call does not ride on the connection of one that was allowed", async () => {
  expect(await send(`${remote.url}/reused`)).toMatchObject({ value: { status: 200 } });
  expect(await send(`${remote.url}/reused`, { allowPrivate: false })).toMatchObject({ type: "error", final: true });
  expect(remote.callsTo("/reused")).toHaveLength(1);
});
